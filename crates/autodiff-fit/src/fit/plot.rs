//! A fit as a picture.

use std::ops::Range;
use std::path::Path;

use chainrules_core::Error;
use ndarray::ArrayView2;
use plotters::coord::Shift;
use plotters::prelude::*;

use super::{Fit, Statistic, cannot_write};

const MOST_ROWS: usize = 100;
const ROWS_BY_DEFAULT: usize = 12;
/// A longer chain is drawn by every second draw, or third, and so on.
const MOST_POINTS: usize = 1000;
const BINS: usize = 40;
const ROW: (u32, u32) = (1000, 150);
const LEGEND: u32 = 30;

/// Of Okabe and Ito's palette, which the colour-blind can tell apart. Red is kept for divergences.
const COLOURS: [RGBColor; 6] = [
    RGBColor(0, 114, 178),
    RGBColor(230, 159, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(86, 180, 233),
    RGBColor(80, 80, 80),
];

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

/// One scalar.
struct Row<'a> {
    name: &'a str,
    draws: ArrayView2<'a, f64>,
    /// The chain and the number of each divergent draw.
    divergent: &'a [(usize, usize)],
}

fn is_drawable(x: f64) -> bool {
    x.abs() < 1e300
}

fn label(x: &f64) -> String {
    // Rounding hides the last digits of a tick that was computed.
    let x: f64 = format!("{x:.11e}").parse().unwrap_or(*x);
    match x == 0.0 || (1e-4..1e7).contains(&x.abs()) {
        true => x.to_string(),
        false => format!("{x:e}"),
    }
}

impl Row<'_> {
    fn range(&self) -> Range<f64> {
        let all = || self.draws.iter().copied().filter(|&x| is_drawable(x));
        let low = all().reduce(f64::min).unwrap_or(0.0);
        let high = all().reduce(f64::max).unwrap_or(0.0);
        let margin = match (high - low).max(1e-7 * high.abs()) {
            ..1e-290 => 0.5,
            width => 0.03 * width,
        };
        low - margin..high + margin
    }

    fn divergent_draws(&self) -> impl Iterator<Item = (usize, f64)> {
        let all = self
            .divergent
            .iter()
            .map(|&(chain, draw)| (draw, self.draws[(chain, draw)]));
        all.filter(|(_, x)| is_drawable(*x))
            .step_by(self.divergent.len().div_ceil(MOST_POINTS).max(1))
    }

    fn trace(&self, area: &Area) -> Drawn {
        let len = self.draws.ncols();
        let mut builder = ChartBuilder::on(area);
        builder
            .caption(self.name, ("sans-serif", 17))
            .margin_right(24);
        let mut chart = builder
            .x_label_area_size(24)
            .y_label_area_size(70)
            .build_cartesian_2d(0..len, self.range())?;
        chart
            .configure_mesh()
            .disable_mesh()
            .x_labels(6)
            .y_labels(5)
            .y_label_formatter(&label)
            .draw()?;
        for (chain, colour) in self.draws.outer_iter().zip(COLOURS.iter().cycle()) {
            let all = chain.iter().copied().enumerate();
            let points = all
                .step_by(len.div_ceil(MOST_POINTS))
                .filter(|(_, x)| is_drawable(*x));
            chart.draw_series(LineSeries::new(points, colour.mix(0.6)))?;
        }
        let dot = |point| Circle::new(point, 2, RED.filled());
        chart.draw_series(self.divergent_draws().map(dot))?;
        Ok(())
    }

    fn histogram(&self, area: &Area) -> Drawn {
        let (range, mut counts) = (self.range(), [0.0; BINS]);
        let width = (range.end - range.start) / BINS as f64;
        for &x in self.draws.iter().filter(|&&x| is_drawable(x)) {
            counts[(((x - range.start) / width) as usize).min(BINS - 1)] += 1.0;
        }
        let top = counts.into_iter().fold(1.0, f64::max);
        let edge = |bin| range.start + width * bin as f64;
        let mut builder = ChartBuilder::on(area);
        builder
            .margin_top(22)
            .margin_right(24)
            .x_label_area_size(24);
        let mut chart = builder.build_cartesian_2d(range.clone(), 0.0..top)?;
        chart
            .configure_mesh()
            .disable_mesh()
            .x_labels(5)
            .x_label_formatter(&label)
            .draw()?;
        let bar = |bin| {
            let corners = [(edge(bin), 0.0), (edge(bin + 1), counts[bin])];
            Rectangle::new(corners, BLACK.mix(0.35).filled())
        };
        chart.draw_series((0..BINS).map(bar))?;
        let tick = |(_, x)| PathElement::new([(x, 0.0), (x, 0.1 * top)], RED);
        chart.draw_series(self.divergent_draws().map(tick))?;
        Ok(())
    }
}

fn draw(svg: &mut String, rows: &[Row], legend: &str) -> Drawn {
    let size = (ROW.0, LEGEND + ROW.1 * rows.len() as u32);
    let page = SVGBackend::with_string(svg, size).into_drawing_area();
    page.fill(&WHITE)?;
    page.draw_text(legend, &("sans-serif", 15).into(), (70, 8))?;
    let areas = page.margin(LEGEND, 0, 0, 0).split_evenly((rows.len(), 1));
    for (row, area) in rows.iter().zip(areas) {
        let (left, right) = area.split_horizontally(ROW.0 * 2 / 3);
        row.trace(&left)?;
        row.histogram(&right)?;
    }
    page.present()
}

impl Fit {
    /// Writes an SVG with a row for each element of these quantities: the trace of each chain, and a histogram. Divergences are
    /// red. With no names, it shows the first twelve scalars.
    ///
    /// # Errors
    /// If the fit lacks a name or has no draws, the names have over 100 elements, or the file cannot be written.
    pub fn plot(&self, path: impl AsRef<Path>, names: &[&str]) -> Result<(), Error> {
        let (path, elements) = (path.as_ref(), self.quantities.element_names());
        let columns = match names {
            [] => (0..elements.len()).take(ROWS_BY_DEFAULT).collect(),
            names => self.quantities.select(names)?,
        };
        if !(1..=MOST_ROWS).contains(&columns.len()) {
            return Err(Error::other(format!(
                "plot: a picture has from 1 to {MOST_ROWS} scalars with draws, but there are {}",
                columns.len()
            )));
        }
        let flags = self.statistic(Statistic::Divergent);
        let divergent = flags.iter().flat_map(|flags| flags.indexed_iter());
        let divergent =
            Vec::from_iter(divergent.filter_map(|(draw, &flag)| (flag > 0.0).then_some(draw)));
        // XML has no way to write a control character.
        let printable = |&i: &usize| elements[i].replace(char::is_control, " ");
        let names = Vec::from_iter(columns.iter().map(printable));
        let rows = columns.iter().zip(&names).map(|(&i, name)| Row {
            name,
            draws: self.quantities.column(i),
            divergent: &divergent,
        });
        let legend = format!(
            "Left: the draws in order, with a colour for each chain. Right: their histogram. In red: {} divergences.",
            divergent.len()
        );
        let mut svg = String::new();
        draw(&mut svg, &Vec::from_iter(rows), &legend).map_err(Error::other)?;
        std::fs::write(path, svg).map_err(|error| cannot_write(path, error))
    }
}
