//! The members of tracked structs, tuples and lists.

use chainrules_broadcast::{Tuples, Unzip};
use chainrules_core::engine::{Field, HasField, index_out_of_bounds, part, retype};
use chainrules_core::*;

use super::Var;
use super::elements::element;

impl<V: Differentiable> Var<V> {
    /// The member that `get` and `get_mut` lead to.
    #[track_caller]
    fn part<P: Differentiable<Scalar = V::Scalar>>(
        self,
        get: impl Fn(&<V::Form as Form>::Ref<V::Scalar>) -> &Tangent<P>,
        get_mut: impl Fn(&mut Tangent<V>) -> &mut Tangent<P> + 'static,
    ) -> Var<P> {
        retype::<_, Var<Tangent<P>>>(part::<P::Form, V::Form, _>(&self, get, get_mut)).retag()
    }
}

/// A tracked array, `Vec` or tuple of tuples gives a tuple of tracked ones.
impl<V: Differentiable, K: Members> Tuples for Var<V>
where
    Unzip:
        Rule1<Tangent<V>, Output: Differentiable<Scalar = V::Scalar, Form = K>, Error = Infallible>,
{
    type Unzipped = K::Each<Var<V::Scalar>>;

    fn unzip(this: Self) -> Self::Unzipped {
        unbundle(apply(Unzip, (this,)))
    }
}

impl<
    V: Field<I, Scalar = T, Form = K>,
    T: Real,
    K: Form<Ref<T> = <K as Form>::Of<T>>,
    const I: usize,
> HasField<I> for Var<V>
{
    type Output = Var<V::Type>;

    fn field(self) -> Var<V::Type> {
        self.part(V::get, V::get_mut)
    }
}

macro_rules! tuple {
    ($_Rule:ident $_Pullback:ident $_Pushforward:ident: $($A:ident $_A2:ident $_a:ident $_da:ident $i:tt),*) => {
        impl<T: Real, $($A: Differentiable<Scalar = T>),*> Var<($($A,)*)> {
            /// The members, each tracked.
            #[track_caller]
            pub fn split(self) -> ($(Var<$A>,)*) {
                ($(HasField::<$i>::field(self),)*)
            }
        }
    };
}
chainrules_core::__for_each_arity!(tuple);

macro_rules! list {
    ([$($generics:tt)*] $List:ty) => {
        impl<V: Differentiable, $($generics)*> Var<$List> {
            /// The number of members.
            #[track_caller]
            pub fn len(self) -> usize {
                self.compound().value.len()
            }

            /// Whether there are no members.
            #[track_caller]
            pub fn is_empty(self) -> bool {
                self.len() == 0
            }

            /// The member at `index`.
            ///
            /// # Panics
            /// If the index is out of bounds.
            #[track_caller]
            pub fn at(self, index: usize) -> Var<V> {
                let whole = self.compound();
                let Some(member) = whole.value.get(index) else { index_out_of_bounds(&[index], &[whole.value.len()]) };
                if const { V::Form::IS_SCALAR } {
                    let scalar = element::<V::Scalar>(retype(member.clone()), self.first_element(&whole), index);
                    return Var::scalar(scalar.value, scalar.factor, scalar.id);
                }
                self.part(move |list| &list[index], move |list| &mut list[index])
            }

            /// The members, each tracked.
            #[track_caller]
            pub fn to_vec(self) -> Vec<Var<V>> {
                (0..self.len()).map(|index| self.at(index)).collect()
            }
        }
    };
}
list!([] Vec<V>);
list!([const N: usize] [V; N]);

impl<V: Differentiable> Var<Option<V>> {
    /// The contents, tracked.
    #[track_caller]
    #[expect(
        clippy::missing_panics_doc,
        reason = "the contents are known to be there"
    )]
    pub fn to_option(self) -> Option<Var<V>> {
        const PRESENT: &str = "a tangent has its value's shape";
        self.compound().value.as_ref()?;
        Some(self.part(
            |option| option.as_ref().expect(PRESENT),
            |option| option.as_mut().expect(PRESENT),
        ))
    }
}

impl<V: Differentiable> Var<Box<V>> {
    /// The contents, tracked.
    pub fn unbox(self) -> Var<V> {
        self.retag()
    }
}

/// A tracked tuple or `Vec` is a bundle already.
impl<V: Differentiable<Form: Members>> Bundle for Var<V> {
    type Form = V::Form;
    type Scalar = Var<V::Scalar>;

    fn bundle(this: Self) -> At<V::Form, Var<V::Scalar>> {
        from_scalars(this)
    }
}
