//! The snapshot of the public API, a file per crate in `api/`, and the tables in `docs/` that follow from it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use scraper::Html;
use similar::TextDiff;

use crate::cargo::{MPI_CRATE, Metadata, cargo, has_mpi, root, run};
use crate::rustdoc::{legible, one_line, read, select};
use crate::tables;

/// The crate that defines a module which `name` shows. The facade's own record keeps the two that it was released with, and
/// their copies there spell types differently.
fn home<'a>(name: &'a str, module: &str) -> &'a str {
    match (name, module) {
        ("autodiff", "nuts" | "optimize") => "autodiff_fit",
        _ => name,
    }
}

fn module_of(page: &str) -> &str {
    page.rsplit_once('/').map_or("", |(module, _)| module)
}

/// Builds the documentation, and gives each file with what it should hold.
fn current(metadata: &Metadata) -> Result<Vec<(PathBuf, String)>> {
    run(
        cargo(&format!("doc --locked --no-deps {}", metadata.everything()))
            .env("RUSTDOCFLAGS", "--deny warnings"),
    )?;
    let docs = metadata.target_directory.join("doc");
    let snapshot = |name: &str| {
        Ok((
            root().join(format!("api/{name}.txt")),
            listing(&docs, &name.replace('-', "_"))?,
        ))
    };
    let snapshots = metadata
        .released()
        .filter(|package| has_mpi() || package.name != MPI_CRATE)
        .map(|package| snapshot(&package.name));
    snapshots.chain(tables::pages(&docs)).collect()
}

pub(crate) fn update(metadata: &Metadata) -> Result<()> {
    ensure!(
        has_mpi(),
        "the record covers the feature `mpi`, so install MPI and set AUTODIFF_MPI=1"
    );
    for (file, listing) in current(metadata)? {
        fs::write(&file, listing).with_context(|| format!("cannot write {}", file.display()))?;
    }
    Ok(())
}

pub(crate) fn check(metadata: &Metadata) -> Result<()> {
    for (file, listing) in current(metadata)? {
        let stored = read(&file)?;
        ensure!(
            stored
                .lines()
                .filter(|line| has_mpi() || !line.contains("autodiff_mpi"))
                .eq(listing.lines()),
            "the public API differs from {}:\n{}\nIf no program can break, `cargo xtask api` records the change.",
            file.display(),
            TextDiff::from_lines(&stored, &listing)
                .unified_diff()
                .context_radius(1)
        );
    }
    Ok(())
}

fn listing(docs: &Path, name: &str) -> Result<String> {
    let (folder, mut lines) = (docs.join(name), Vec::new());
    let index = Html::parse_document(&read(&folder.join("all.html"))?);
    let items = select(&index, ".all-items a").into_iter();
    let mut items =
        Vec::from_iter(items.filter_map(|item| Some((one_line(item), item.attr("href")?))));
    items.sort();
    ensure!(!items.is_empty(), "rustdoc lists no item of {name}");

    for module in BTreeSet::from_iter(items.iter().map(|(_, page)| module_of(page))) {
        let index = docs
            .join(home(name, module))
            .join(module)
            .join("index.html");
        let page = Html::parse_document(&read(&index)?);
        let prefix = if module.is_empty() { name } else { module };
        lines.extend(
            select(&page, ".reexports dt code")
                .into_iter()
                .map(|line| format!("{prefix}: {}", one_line(line))),
        );
    }
    let mut impls = BTreeSet::new();
    for (path, page) in items {
        let (module, home) = (module_of(page), home(name, module_of(page)));
        let page = read(&docs.join(home).join(page))?;
        lines.push(path);
        // Another crate's item is in that crate's file, but for those of `family`, which are hidden there.
        if page.contains(&format!("src/{home}/")) || module == "family" {
            describe(&page, &mut lines, &mut impls);
        }
    }
    Ok(lines
        .into_iter()
        .chain(impls)
        .map(|line| line + "\n")
        .collect())
}

/// Adds an item's declaration and own methods to `lines`, and the impls of traits that it is part of to `impls`.
fn describe(page: &str, lines: &mut Vec<String>, impls: &mut BTreeSet<String>) {
    // The impls from here on follow from the others, and change with every dependency.
    let end = page.find("<h2 id=\"synthetic-implementations\"");
    let page = Html::parse_document(&page[..end.unwrap_or(page.len())]);
    for declaration in select(&page, ".item-decl code") {
        let parts = declaration.descendants().filter(|node| {
            !node.ancestors().any(|node| {
                node.value()
                    .as_element()
                    .is_some_and(|element| element.name() == "summary")
            })
        });
        let text: String = parts
            .filter_map(|node| Some(node.value().as_text()?.to_string()))
            .collect();
        let kept = text
            .lines()
            .filter(|line| !line.trim().is_empty() && !line.trim().starts_with("//"));
        lines.extend(kept.map(|line| format!("  {}", legible(line).trim_end())));
    }
    lines.extend(
        select(&page, "#implementations-list .code-header")
            .into_iter()
            .map(|header| format!("  {}", one_line(header))),
    );
    let headers = select(&page, "h3.code-header").into_iter().map(one_line);
    impls.extend(headers.filter(|header| header.contains(" for ")));
}

#[test]
fn a_page_gives_its_declaration_its_methods_and_its_impls() {
    let page = r#"<pre class="item-decl"><code>pub struct A&lt;T&gt;;</code></pre>
        <div id="implementations-list"><h4 class="code-header">pub fn f()<div>where T: Copy</div></h4></div>
        <h3 class="code-header">impl Clone for A</h3><h4 class="code-header">fn clone()</h4>
        <h2 id="synthetic-implementations"></h2><h3 class="code-header">impl Unpin for A</h3>"#;
    let (mut lines, mut impls) = Default::default();
    describe(page, &mut lines, &mut impls);
    assert_eq!(lines, ["  pub struct A<T>;", "  pub fn f() where T: Copy"]);
    assert_eq!(Vec::from_iter(impls), ["impl Clone for A"]);
}
