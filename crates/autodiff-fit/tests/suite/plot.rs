//! Pictures.

use autodiff::fit::Statistic;
use autodiff::prelude::*;

use crate::{assert_fails, short};

#[test]
fn a_picture_has_each_chain_and_divergence_and_names_stay_text()
-> Result<(), Box<dyn std::error::Error>> {
    let fit = short().sample(|m| {
        let x = m.param("<b>&\"x\u{1}", Normal::new(0.0, 1.0)?)?;
        m.keep(
            "edges",
            Var::from_iter([Var::one(), x / 0.0, 1e-300 * x, 1e299 * x, 1.0 + 1e-15 * x]),
        );
        m.keep("long", x * Array1::<f64>::ones(101));
        m.add_term(0.01 * x.ln())
    })?;
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("fit.svg");
    fit.plot(&path, &fit.names()[..1])?;
    let (svg, divergences) = (
        std::fs::read_to_string(&path)?,
        fit.statistic(Statistic::Divergent).unwrap().sum(),
    );
    assert!(
        svg.contains("&lt;b&gt;&amp;&quot;x") && !svg.contains("<b>") && !svg.contains('\u{1}')
    );
    assert!(divergences > 0.0 && svg.matches("<circle").count() == divergences as usize);
    assert!(svg.contains("#0072B2") && svg.contains("#E69F00"));

    fit.plot(&path, &["edges"])?;
    assert!(!std::fs::read_to_string(&path)?.contains("NaN"));
    assert_fails(fit.plot(&path, &["long"]), &["100", "101"]);
    assert_fails(
        fit.plot(folder.path().join("missing/fit.svg"), &[]),
        &["cannot write", "missing"],
    );
    Ok(())
}
