//! Reductions of real and complex arguments alike.

use chainrules_core::{Argument, At, Domain};

/// The arrangement `K` of the kind of number in an `A`, real or complex.
pub type Like<A, K> = At<
    <<<A as Argument>::Form as chainrules_core::Arranged>::Domain as Domain>::Of<K>,
    <A as Argument>::Scalar,
>;

/// The form of a [`Like`].
pub(crate) type Reduced<Whole, K> = <<Whole as chainrules_core::Arranged>::Domain as Domain>::Of<K>;

/// `$real` of a real `$x`. Of a complex one, `$combine` of the `$real` of its two parts.
macro_rules! by_parts {
    ($A:ty, |$x:ident| $real:expr, |$re:ident, $im:ident| $combine:expr) => {
        if const { <<$A as Argument>::Form as chainrules_core::Arranged>::Domain::WIDTH == 1 } {
            let $x = engine::KnownReal($x);
            engine::retype($real)
        } else {
            let parts = (
                chainrules_broadcast::complex::re(ByRef(&$x)),
                chainrules_broadcast::complex::im($x),
            );
            let $re = {
                let $x = parts.0;
                $real
            };
            let $im = {
                let $x = parts.1;
                $real
            };
            engine::retype($combine)
        }
    };
}
pub(crate) use by_parts;
