//! Reading rustdoc's pages, since its JSON needs a nightly toolchain. They have what macros generate, and nothing that is
//! hidden.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use scraper::{ElementRef, Html, Selector};

pub(crate) fn read(file: &Path) -> Result<String> {
    fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))
}

pub(crate) fn select<'a>(page: &'a Html, selector: &str) -> Vec<ElementRef<'a>> {
    page.select(&Selector::parse(selector).expect("the selector is valid"))
        .collect()
}

pub(crate) fn one_line(element: ElementRef) -> String {
    let text = legible(&element.text().collect::<String>());
    Vec::from_iter(text.split_whitespace()).join(" ")
}

/// Puts back the spaces that only the page's layout shows, and drops the sign of a tooltip.
pub(crate) fn legible(code: &str) -> String {
    code.replace("where", " where")
        .replace("]pub", "] pub")
        .replace('ⓘ', "")
}
