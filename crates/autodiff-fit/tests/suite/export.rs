//! Stan's CSV format.

use std::error::Error as AnyError;
use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use autodiff::fit::{Fit, Jacobian, Model, Statistic, Warning};
use autodiff::prelude::*;

use crate::{Y, assert_fails, conjugate, short};

type Outcome = Result<(), Box<dyn AnyError>>;

/// Version 1 of the format, which every later release must read.
const STORED: &str = "\
# autodiff_format = 1
# method = sample
# num_samples = 4
# thin = 2
# save_warmup = 0
# max_depth = 3
# unread_jacobian = 1
lp__,accept_stat__,stepsize__,treedepth__,n_leapfrog__,divergent__,energy__,σ,a.1.1,a.2.1,a.1.2,a.2.2,a.1.3,a.2.3
-1.5,0.9,0.25,3,7,0,2.5,1e-300,11,21,12,22,13,23
-2.5,1,0.25,2,3,1,4,0.30000000000000004,inf,-inf,-0,0,1e300,125
";

fn read(text: &str) -> Result<Fit, Error> {
    let file = tempfile::NamedTempFile::new().map_err(Error::other)?;
    fs::write(&file, text).map_err(Error::other)?;
    Fit::read_csv([&file])
}

fn model(m: &mut Model) -> Result<(), Error> {
    m.params("grid", (2, 3), Exponential::new(1.0)?)?;
    conjugate(m, &Y)
}

#[test]
fn the_stored_format_opens_whole_and_is_written_the_same() -> Outcome {
    let (fit, folder) = (read(STORED)?, tempfile::tempdir()?);
    assert_eq!(
        fit.get("a")?.slice(s![0, 0, .., ..]),
        array![[11.0, 12.0, 13.0], [21.0, 22.0, 23.0]]
    );
    assert_eq!(fit.get("σ")?, array![[1e-300, 0.1 + 0.2]].into_dyn());
    assert_eq!(fit.statistic(Statistic::Steps).unwrap(), array![[7.0, 3.0]]);
    assert!(matches!(
        fit.warnings()[..3],
        [
            Warning::UnreadJacobian,
            Warning::Divergences { count: 1, .. },
            Warning::MaxDepth { count: 1, .. }
        ]
    ));
    assert_eq!(
        fit.write_csv(folder.path().join("a.b.csv"))?,
        [folder.path().join("a.b_1.csv")]
    );
    assert_eq!(fs::read_to_string(folder.path().join("a.b_1.csv"))?, STORED);
    Ok(())
}

#[test]
fn every_kind_of_fit_comes_back_equal() -> Outcome {
    let folder = tempfile::tempdir()?;
    let (sampler, path) = (short().thin(2).csv(folder.path().join("run")), |chain| {
        folder.path().join(format!("run_{chain}.csv"))
    });
    let comes_back =
        |fit: Fit| assert_eq!(Fit::read_csv((1..=fit.dim().0).map(path)).unwrap(), fit);
    comes_back(sampler.prior(model)?);
    comes_back(sampler.mode(model, Jacobian::With)?);
    comes_back(sampler.laplace(model, Jacobian::With)?);
    let fit = sampler.sample(model)?;
    let stored = Fit::read_csv([path(1), path(2)])?;
    assert!(stored == fit && stored.predict(model, 1)? == fit.predict(model, 1)?);
    Ok(())
}

#[test]
fn each_draw_is_in_the_file_before_the_next_is_made() -> Outcome {
    let (folder, made) = (tempfile::tempdir()?, AtomicUsize::new(0));
    let outcome = short()
        .chains(1)
        .csv(folder.path().join("run"))
        .sample(|m| {
            m.generate("count", |_| {
                let (made, so_far) = (
                    made.fetch_add(1, Relaxed),
                    Fit::read_csv([folder.path().join("run_1.csv")])?,
                );
                assert_eq!(so_far.dim().1, made);
                if made < 20 {
                    Ok(made)
                } else {
                    Err(Error::other("killed"))
                }
            })?;
            model(m)
        });
    assert_fails(outcome, &["killed"]);
    let fit = Fit::read_csv([folder.path().join("run_1.csv")])?;
    assert!(matches!(
        fit.warnings()[0],
        Warning::Unfinished {
            draws: 20,
            planned: 50,
            ..
        }
    ));
    Ok(())
}

#[test]
fn a_file_that_is_cut_off_anywhere_gives_its_whole_lines() -> Outcome {
    let (whole, settings) = (read(STORED)?.get("a")?, STORED.find("lp__").unwrap());
    for end in (settings..STORED.len()).filter(|&end| STORED.is_char_boundary(end)) {
        let (fit, draws) = (
            read(&STORED[..end])?,
            STORED[settings..end]
                .matches('\n')
                .count()
                .saturating_sub(1),
        );
        assert!(
            fit.dim().1 == draws
                && matches!(fit.warnings()[0], Warning::Unfinished { planned: 2, .. })
        );
        assert!(draws == 0 || fit.get("a")? == whole.slice(s![.., ..draws, .., ..]).into_dyn());
    }
    Ok(())
}

#[test]
fn files_as_cmdstan_or_an_editor_saves_them() -> Outcome {
    let clean = read(STORED)?;
    assert_eq!(
        read(&format!("\u{feff}{}\r\n", STORED.replace('\n', "\r\n")))?,
        clean
    );
    assert_eq!(
        read(
            &STORED
                .replace("sample\n", "sample,,,\n")
                .replace(",0,", ",\"0\",")
        )?,
        clean
    );
    assert_eq!(read(&STORED.replace('\n', ",\r , \r"))?, clean);
    let bare = read(STORED[STORED.find("lp__").unwrap()..].trim_end())?;
    assert_eq!(bare.get("a")?, clean.get("a")?);

    let settings = "# method = sample (Default)\n#   num_samples = 1\n#   num_warmup = 2\n#   save_warmup = true\n";
    let from_cmdstan = read(&format!(
        "{settings}lp__,x\n0,1\n0,2\n# Adaptation terminated\n0,3\n# \n#  Elapsed Time: 1 seconds\n"
    ))?;
    assert_eq!(from_cmdstan.get("x")?, array![[3.0]].into_dyn());
    Ok(())
}

#[test]
fn malformed_files_name_their_fault() {
    assert_fails(read(""), &["no headings"]);
    assert_fails(
        read(&STORED.replace("-2.5,", "#N/A,")),
        &["`lp__` of draw 2", "#N/A"],
    );
    assert_fails(
        read(&STORED.replace(',', ";")),
        &["not separated by commas"],
    );
    assert_fails(
        read(&STORED.replace("format = 1", "format = 2")),
        &["version 2"],
    );
    assert_fails(
        read(&STORED.replace("= sample", "= variational")),
        &["`variational`"],
    );
    assert_fails(
        read(&STORED.replace(",125", ",12x")),
        &["`a.2.3` of draw 2", "\"12x\""],
    );
    assert_fails(
        read(&STORED.replace(",11,", ",")),
        &["draw 1 has 13 columns", "14 headings"],
    );
    assert_fails(read(&STORED.replace("a.2.1", "a.1.1")), &["columns of `a`"]);
    assert_fails(read("a.99999999999.99999999999\n1\n"), &["columns of `a`"]);
    assert_fails(read("1.5,2\n3,4\n"), &["column 1", "not a name"]);
    assert_fails(Fit::read_csv(["missing.csv"]), &["cannot read missing.csv"]);
    assert_fails(Fit::read_csv([""; 0]), &["no files"]);
}

#[test]
fn names_that_would_not_stay_text_are_refused_before_the_run() -> Outcome {
    let folder = tempfile::tempdir()?;
    for name in ["a,b", "a\"b", "=1+1", "-a", "a.1", "a\nb", "lp__", "#a", ""] {
        let model = |m: &mut Model| m.param(name, Normal::new(0.0, 1.0)?).map(drop);
        assert_fails(
            short().csv(folder.path().join("run")).sample(model),
            &[&format!("{name:?}")],
        );
        assert_fails(
            short()
                .draws(1)
                .prior(model)?
                .write_csv(folder.path().join("run")),
            &[&format!("{name:?}")],
        );
    }
    assert_eq!(fs::read_dir(&folder)?.count(), 0);
    assert_fails(
        short().csv(folder.path().join("missing/run")).sample(model),
        &["cannot write", "run_1.csv"],
    );
    Ok(())
}
