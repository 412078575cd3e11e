//! What the derive needs to know about a struct.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::{
    Data, DeriveInput, Error, Fields, Generics, Ident, Member, Type, TypeParam, TypeParamBound,
    Visibility, WherePredicate,
};

pub(crate) struct Struct<'a> {
    pub(crate) input: &'a DeriveInput,
    pub(crate) is_tuple: bool,
    /// Those without `#[no_tangent]`; never empty.
    pub(crate) fields: Vec<Field<'a>>,
    /// The parameter `T: Real`, if replacing it gives the same struct at another scalar.
    pub(crate) scalar_parameter: Option<&'a Ident>,
}

pub(crate) struct Field<'a> {
    pub(crate) member: Member,
    pub(crate) visibility: &'a Visibility,
    pub(crate) ty: &'a Type,
    pub(crate) is_generic: bool,
}

impl<'a> Struct<'a> {
    pub(crate) fn new(input: &'a DeriveInput) -> Result<Self, Error> {
        let refuse = |message| Err(Error::new_spanned(&input.ident, message));
        let Data::Struct(data) = &input.data else {
            return refuse("only a struct can derive `Differentiable`");
        };
        if input.generics.lifetimes().next().is_some() {
            return refuse("a struct that borrows cannot be `Differentiable`: own the data");
        }
        let parameters: Vec<_> = input.generics.type_params().collect();
        let fields: Vec<_> = (data.fields.iter().zip(data.fields.members()))
            .filter(|(field, _)| !field.attrs.iter().any(|a| a.path().is_ident("no_tangent")))
            .map(|(field, member)| Field {
                member,
                visibility: &field.vis,
                ty: &field.ty,
                is_generic: parameters.iter().any(|p| mentions(&field.ty, &p.ident)),
            })
            .collect();
        if fields.is_empty() {
            return refuse("`Differentiable` needs at least one field without `#[no_tangent]`");
        }

        let used = |p: &&&TypeParam| fields.iter().any(|field| mentions(field.ty, &p.ident));
        let scalar_parameter = match parameters.iter().filter(used).collect::<Vec<_>>()[..] {
            [only] if is_bounded_by_real_alone(only, &input.generics) => Some(&only.ident),
            _ => None,
        };
        let is_tuple = matches!(data.fields, Fields::Unnamed(_));
        Ok(Self {
            input,
            is_tuple,
            fields,
            scalar_parameter,
        })
    }
}

fn mentions(ty: &Type, name: &Ident) -> bool {
    fn search(tokens: TokenStream, name: &Ident) -> bool {
        tokens.into_iter().any(|token| match token {
            TokenTree::Ident(ident) => ident == *name,
            TokenTree::Group(group) => search(group.stream(), name),
            _ => false,
        })
    }
    search(ty.to_token_stream(), name)
}

fn is_bounded_by_real_alone(parameter: &TypeParam, generics: &Generics) -> bool {
    let predicates = generics
        .where_clause
        .iter()
        .flat_map(|clause| &clause.predicates);
    let in_where_clause = predicates.filter_map(|predicate| match predicate {
        WherePredicate::Type(p) if mentions(&p.bounded_ty, &parameter.ident) => Some(&p.bounds),
        _ => None,
    });
    let bounds = parameter.bounds.iter().chain(in_where_clause.flatten());
    match Vec::from_iter(bounds)[..] {
        [TypeParamBound::Trait(bound)] => (bound.path.segments.last())
            .is_some_and(|last| last.ident == "Real" && last.arguments.is_none()),
        _ => false,
    }
}
