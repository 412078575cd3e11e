//! Each rule's value against ndarray or num-complex, and its derivatives against finite differences.

mod complex;
mod fused;
mod routes;
mod unzip;
