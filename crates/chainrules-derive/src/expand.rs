//! The generated items.

use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{GenericParam, Ident, Member, ext::IdentExt, parse_quote};

use crate::parse::Struct;

/// Methods that every tracked value has, and that would hide an accessor of the same name.
const TAKEN: [&str; 4] = ["value", "constant", "clone", "into"];

pub(crate) fn all(parsed: &Struct) -> TokenStream {
    let count = parsed.fields.len();
    let expansion = Expansion {
        parsed,
        core: path_to_core(),
        tangent: format_ident!("{}Tangent", parsed.input.ident),
        parameters: (0..count).map(|i| format_ident!("F{i}")).collect(),
        tangent_members: match parsed.is_tuple {
            true => (0..count).map(Member::from).collect(),
            false => parsed.fields.iter().map(|f| f.member.clone()).collect(),
        },
    };
    let mut items = expansion.tangent_struct();
    items.extend([expansion.differentiable(), expansion.accessors()]);
    items
}

/// The core as the user's crate sees it: directly, or through the facade.
fn path_to_core() -> TokenStream {
    let find = |package: &str| match crate_name(package).ok()? {
        FoundCrate::Name(name) => Some(format_ident!("{name}")),
        FoundCrate::Itself => Some(format_ident!("{}", package.replace('-', "_"))),
    };
    match (find("chainrules-core"), find("autodiff")) {
        (Some(core), _) => quote!(::#core),
        (None, Some(facade)) => quote!(::#facade::chainrules),
        (None, None) => quote!(::chainrules_core),
    }
}

struct Expansion<'a> {
    parsed: &'a Struct<'a>,
    core: TokenStream,
    /// The tangent is generic in each field, so it also serves as the struct's `Form`.
    tangent: Ident,
    parameters: Vec<Ident>,
    tangent_members: Vec<Member>,
}

impl Expansion<'_> {
    fn tangent_struct(&self) -> TokenStream {
        let Self {
            parsed,
            core,
            tangent,
            parameters,
            tangent_members,
        } = self;
        let visibility = &parsed.input.vis;
        let visibilities = parsed.fields.iter().map(|field| field.visibility);
        let body = match parsed.is_tuple {
            true => quote!((#(#visibilities #parameters),*);),
            false => {
                quote!({ #(#[doc = "The tangent of the field of this name."] #visibilities #tangent_members: #parameters),* })
            }
        };
        let doc = format!("The structural tangent of `{}`.", parsed.input.ident);
        let locals: Vec<_> = (0..parameters.len())
            .map(|i| format_ident!("field{i}"))
            .collect();
        let indices = 0..parameters.len();
        let serde = cfg!(feature = "serde").then(|| {
            let path = quote!(#core::engine::serde);
            let name = path.to_string();
            quote!(#[derive(#path::Serialize, #path::Deserialize)] #[serde(crate = #name, deny_unknown_fields)])
        });
        quote! {
            #[doc = #doc]
            #[derive(Clone, Debug, PartialEq)]
            #serde
            #visibility struct #tangent<#(#parameters),*> #body

            #core::__product!(
                #tangent,
                [#(#parameters #locals #tangent_members #indices),*],
                #tangent { #(#tangent_members: #locals),* }
            );
            #core::__product_algebra!(#tangent<#(#parameters),*>);
        }
    }

    fn differentiable(&self) -> TokenStream {
        let Self {
            parsed,
            core,
            tangent,
            tangent_members,
            ..
        } = self;
        let name = &parsed.input.ident;
        let types: Vec<_> = parsed.fields.iter().map(|field| field.ty).collect();
        let members: Vec<_> = parsed.fields.iter().map(|field| &field.member).collect();
        let first = types[0];
        let scalar = quote!(<#first as #core::Differentiable>::Scalar);

        let mut generics = parsed.input.generics.clone();
        let bounds = &mut generics.make_where_clause().predicates;
        for syn::TypeParam { ident, .. } in parsed.input.generics.type_params() {
            bounds.push(parse_quote!(#ident: 'static));
        }
        if parsed.scalar_parameter.is_none() {
            for field in parsed.fields.iter().filter(|field| field.is_generic) {
                let ty = field.ty;
                bounds.push(
                    match quote!(#ty).to_string() == quote!(#first).to_string() {
                        true => parse_quote!(#ty: #core::Differentiable),
                        false => parse_quote!(#ty: #core::Differentiable<Scalar = #scalar>),
                    },
                );
            }
        }
        let with = match parsed.scalar_parameter {
            None => quote!(#core::Of<Self::Form, __S>),
            Some(replaced) => {
                let arguments = generics.params.iter().map(|parameter| match parameter {
                    GenericParam::Type(p) if p.ident == *replaced => quote!(__S),
                    GenericParam::Type(syn::TypeParam { ident, .. })
                    | GenericParam::Const(syn::ConstParam { ident, .. }) => quote!(#ident),
                    GenericParam::Lifetime(p) => quote!(#p),
                });
                quote!(#name<#(#arguments),*>)
            }
        };

        let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
        let fields = types.iter().zip(tangent_members).enumerate().map(|(i, (ty, member))| {
            quote! {
                impl #impl_generics #core::engine::Field<#i> for #name #type_generics #where_clause {
                    #core::__field!(#ty, #member);
                }
            }
        });
        quote! {
            impl #impl_generics #core::Differentiable for #name #type_generics #where_clause {
                type Scalar = #scalar;
                type Form = #tangent<#(<#types as #core::Differentiable>::Form),*>;
                type With<__S: #core::Real> = #with;

                fn to_tangent(&self) -> #core::Tangent<Self> {
                    #tangent { #(#tangent_members: #core::Differentiable::to_tangent(&self.#members)),* }
                }

                fn update(&mut self, tangent: &#core::Tangent<Self>, update: #core::engine::Update<#scalar>) {
                    #(#core::Differentiable::update(&mut self.#members, &tangent.#tangent_members, update);)*
                }
            }

            impl #impl_generics #core::Argument for &#name #type_generics #where_clause {
                #core::__plain_argument!(#name #type_generics);
            }

            #(#fields)*
        }
    }

    fn accessors(&self) -> TokenStream {
        let Self {
            parsed,
            core,
            tangent,
            parameters,
            ..
        } = self;
        let visibility = &parsed.input.vis;
        let fields = format_ident!("{}Fields", parsed.input.ident);
        let doc = format!("The fields of a tracked `{}`.", parsed.input.ident);
        let methods = parsed.fields.iter().enumerate().map(|(i, field)| {
            let method = match &field.member {
                Member::Unnamed(index) => format_ident!("_{}", index),
                Member::Named(name) if TAKEN.contains(&&*name.unraw().to_string()) => {
                    format_ident!("{}_", name)
                }
                Member::Named(name) => name.clone(),
            };
            let has_field = quote!(#core::engine::HasField<#i>);
            quote! {
                /// The field of this name, tracked.
                #[track_caller]
                fn #method(self) -> <Self as #has_field>::Output where Self: #has_field {
                    <Self as #has_field>::field(self)
                }
            }
        });
        quote! {
            #[doc = #doc]
            #[allow(dead_code)]
            #visibility trait #fields: Sized {
                #(#methods)*
            }

            impl<V, #(#parameters),*> #fields for V
            where
                V: #core::Argument<Form = #tangent<#(#parameters),*>> + #core::engine::HasField<0>,
            {}
        }
    }
}
