//! The manual's tables of rules and of distributions.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use scraper::{ElementRef, Html};

use crate::cargo::root;
use crate::rustdoc::{one_line, read, select};

const MARKER: &str = "<!-- `cargo xtask api` writes the rest of this page. -->";

/// Each page, with what it should hold.
pub(crate) fn pages(docs: &Path) -> [Result<(PathBuf, String)>; 2] {
    [
        ("rules", rules(docs)),
        ("distributions", distributions(docs)),
    ]
    .map(|(name, tables)| {
        let file = root().join(format!("docs/{name}.md"));
        let page = read(&file)?;
        let (introduction, _) = page
            .split_once(MARKER)
            .with_context(|| format!("{} lacks the line {MARKER}", file.display()))?;
        Ok((file, format!("{introduction}{MARKER}\n{}", tables?)))
    })
}

fn rules(docs: &Path) -> Result<String> {
    let sections = [
        (
            "Scalars",
            "chainrules::functions",
            "chainrules_core/functions",
            "structs",
        ),
        (
            "Elementwise",
            "broadcast",
            "chainrules_broadcast",
            "functions",
        ),
        (
            "Complex numbers",
            "broadcast::complex",
            "chainrules_broadcast/complex",
            "functions",
        ),
        ("Arrays", "arrays", "chainrules_arrays", "functions"),
        ("Linear algebra", "linalg", "chainrules_linalg", "functions"),
        ("Fourier transforms", "fft", "chainrules_fft", "functions"),
        (
            "Integrals",
            "quadrature",
            "chainrules_quadrature",
            "functions",
        ),
        (
            "Recursive arrays",
            "recursive_arrays",
            "recursive_arrays",
            "functions",
        ),
        (
            "Constraints",
            "measures::constraints",
            "measure_base/constraints",
            "structs",
        ),
    ];
    let section = |(title, module, folder, kind)| {
        let rows = items(&docs.join(folder), kind)?
            .into_iter()
            .map(|(name, summary)| row(&format!("`{name}`"), &summary));
        Ok(table(title, &format!("In `autodiff::{module}`"), rows))
    };
    sections.into_iter().map(section).collect()
}

fn distributions(docs: &Path) -> Result<String> {
    let folder = docs.join("distributions");
    let mut sections = [
        ("On the real line", "Univariate for"),
        ("Of vectors and matrices", "Multivariate for"),
        ("Likelihoods of whole data sets", "fn loglikelihood"),
    ]
    .map(|(title, sign)| (title, sign, Vec::new()));
    for (name, summary) in items(&folder, "structs")? {
        let page = Html::parse_document(&read(&folder.join(format!("struct.{name}.html")))?);
        let headers = |selector| Vec::from_iter(select(&page, selector).into_iter().map(one_line));
        let (methods, impls) = (
            headers("#implementations-list h4.code-header"),
            headers("#trait-implementations-list h3.code-header"),
        );
        let calls = Vec::from_iter(methods.iter().filter_map(|method| constructor(method)));
        let has = |sign: &str| {
            impls
                .iter()
                .chain(&methods)
                .any(|header| header.contains(sign))
        };
        if let Some((_, _, rows)) = sections.iter_mut().find(|(_, sign, _)| has(sign)) {
            rows.push(row(
                format!("**{name}** {}", calls.join(", ")).trim_end(),
                &summary,
            ));
        }
    }
    Ok(sections
        .into_iter()
        .map(|(title, _, rows)| table(title, "Family", rows.into_iter()))
        .collect())
}

/// The call with the names of its arguments, unless it needs a `self`.
fn constructor(signature: &str) -> Option<String> {
    let (head, rest) = signature.strip_prefix("pub fn ")?.split_once('(')?;
    let names = rest
        .split_whitespace()
        .filter_map(|word| word.strip_suffix(':'));
    let names = Vec::from_iter(names.filter(|name| {
        name.chars()
            .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_')
    }));
    (!rest.contains("self")).then(|| {
        format!(
            "`{}({})`",
            head.split('<').next().unwrap_or(head),
            names.join(", ")
        )
    })
}

/// The name and the summary of a module's items of one kind.
fn items(folder: &Path, kind: &str) -> Result<Vec<(String, String)>> {
    let index = Html::parse_document(&read(&folder.join("index.html"))?);
    let [names, summaries] =
        ["dt > a", "dd"].map(|part| select(&index, &format!("#{kind} + dl > {part}")));
    ensure!(
        !names.is_empty() && names.len() == summaries.len(),
        "{} lists no {kind}, or one with no summary",
        folder.display()
    );
    Ok(names
        .into_iter()
        .map(one_line)
        .zip(summaries.into_iter().map(markdown))
        .collect())
}

fn markdown(element: ElementRef) -> String {
    let parts = element.descendants().filter_map(|node| {
        let text = node.value().as_text()?.replace('\n', " ");
        Some(if node.parent()?.value().as_element()?.name() == "code" {
            format!("`{text}`")
        } else {
            text
        })
    });
    // A link into another crate keeps its brackets if that crate's pages are written later.
    String::from_iter(parts)
        .replace("[`", "`")
        .replace("`]", "`")
}

fn row(name: &str, summary: &str) -> String {
    format!("| {name} | {} |\n", summary.replace('|', "\\|"))
}

fn table(title: &str, heading: &str, rows: impl Iterator<Item = String>) -> String {
    format!(
        "\n## {title}\n\n| {heading} | What it is |\n| --- | --- |\n{}",
        String::from_iter(rows)
    )
}

#[test]
fn a_constructor_shows_the_names_of_its_arguments() {
    let new = "pub fn new<M, C: Argument>( mu: M, cov: C, ) -> Result<Self, Error> where M: Argument<Scalar: Real>,";
    assert_eq!(constructor(new).as_deref(), Some("`new(mu, cov)`"));
    assert_eq!(constructor("pub fn mu(&self) -> &M"), None);
}
