//! The stored layout of a `DiffEqArray`, which is checked on the way in.

use chainrules_core::Differentiable;
use ndarray::Array1;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::DiffEqArray;

#[derive(Serialize, Deserialize)]
#[serde(rename = "DiffEqArray", deny_unknown_fields)]
struct Stored<Members, Vector, Names> {
    members: Members,
    times: Vector,
    parameters: Option<Vector>,
    names: Option<Names>,
}

impl<V: Differentiable<Scalar: Serialize> + Serialize> Serialize for DiffEqArray<V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (members, times, parameters) = self.as_parts();
        Stored {
            members,
            times,
            parameters,
            names: self.names(),
        }
        .serialize(serializer)
    }
}

impl<'de, V: Differentiable<Scalar: Deserialize<'de>> + Deserialize<'de>> Deserialize<'de>
    for DiffEqArray<V>
{
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = Stored::<Vec<V>, Array1<V::Scalar>, Vec<String>>::deserialize(deserializer)?;
        let mut array = Self::new(stored.members, stored.times).map_err(de::Error::custom)?;
        array.numbers.2 = stored.parameters;
        match stored.names {
            Some(names) => array.with_names(names).map_err(de::Error::custom),
            None => Ok(array),
        }
    }
}
