//! A gradient from a rule, with no engine.

use chainrules_core::{Error, functions::Hypot, rrule};

fn main() -> Result<(), Error> {
    let (y, pullback) = rrule(Hypot, (&3.0, &4.0))?;
    assert_eq!((y, pullback.call(&1.0)), (5.0, (0.6, 0.8)));
    Ok(())
}
