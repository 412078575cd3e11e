//! Keeps dependencies pointing down, so that no rule or domain crate needs an engine.

use anyhow::{Context, Result, bail};

use crate::cargo::{Dependency, Package};

/// From the bottom. A crate may depend on its own layer and on those below.
const LAYERS: [&[&str]; 7] = [
    &["chainrules-math"],
    &["chainrules-core", "chainrules-derive", "chainrules-test"],
    &[
        "chainrules-arrays",
        "chainrules-broadcast",
        "chainrules-fft",
        "chainrules-linalg",
        "chainrules-quadrature",
    ],
    &["distributions", "measure-base", "recursive-arrays"],
    &["autodiff-compile", "autodiff-gpu", "autodiff-tape"],
    &["autodiff-fit", "autodiff-mpi", "autodiff-ode"],
    &["autodiff"],
];

fn layer(name: &str) -> Option<usize> {
    LAYERS.iter().position(|layer| layer.contains(&name))
}

pub(crate) fn check(
    Package {
        name, dependencies, ..
    }: &Package,
) -> Result<()> {
    let own = layer(name).with_context(|| format!("{name} has no layer in {}", file!()))?;
    for Dependency {
        name: target,
        kind,
        req,
    } in dependencies
    {
        // Packaging drops a dev-dependency that has no version.
        let for_tests_only = kind.as_deref() == Some("dev") && req == "*";
        if layer(target).is_some_and(|layer| layer > own) && !for_tests_only {
            bail!(
                "{name} depends on {target}, a layer above it; only a dev-dependency by path alone may do that"
            );
        }
    }
    Ok(())
}

#[test]
fn only_a_path_only_dev_dependency_may_point_up() {
    let allows = |from: &str, to: &str, kind: Option<&str>, version: &str| {
        let dependencies = vec![Dependency {
            name: to.into(),
            kind: kind.map(Into::into),
            req: version.into(),
        }];
        check(&Package {
            name: from.into(),
            dependencies,
            ..Package::default()
        })
        .is_ok()
    };
    assert!(allows("autodiff-tape", "chainrules-arrays", None, "^0.1.0"));
    assert!(allows("distributions", "autodiff-tape", Some("dev"), "*"));
    assert!(!allows(
        "distributions",
        "autodiff-tape",
        Some("dev"),
        "^0.1.0"
    ));
    assert!(!allows("distributions", "autodiff-tape", None, "*"));
    assert!(!allows(
        "chainrules-arrays",
        "autodiff",
        Some("build"),
        "^0.1.0"
    ));
    assert!(!allows("unlisted", "chainrules-core", None, "^0.1.0"));
}
