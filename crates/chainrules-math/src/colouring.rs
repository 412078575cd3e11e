//! Grouping the lines of a sparse matrix, its columns or its rows, so that one product gives the entries of a whole group.

/// The groups of `lines`, each of which is a number and the positions below `len` at which it has entries. A line joins the first
/// group in which no earlier line `is_read` at one of its positions.
pub fn colours<'a>(
    len: usize,
    lines: impl Iterator<Item = (usize, &'a [usize])>,
    is_read: impl Fn(usize, usize) -> bool,
) -> Vec<Vec<usize>> {
    let mut groups = Vec::<Vec<usize>>::new();
    let mut barred_for = Vec::new();
    let mut groups_at = vec![Vec::<usize>::new(); len];
    for (line, positions) in lines.filter(|line| !line.1.is_empty()) {
        positions
            .iter()
            .flat_map(|&position| &groups_at[position])
            .for_each(|&group| barred_for[group] = line);
        let group = barred_for
            .iter()
            .take_while(|&&other| other == line)
            .count();
        if group == groups.len() {
            groups.push(Vec::new());
            barred_for.push(line);
        }
        groups[group].push(line);
        positions
            .iter()
            .filter(|&&position| is_read(line, position))
            .for_each(|&position| groups_at[position].push(group));
    }
    groups
}

#[test]
fn a_tridiagonal_matrix_has_three_groups() {
    let lines =
        Vec::from_iter((0..7_usize).map(|j| Vec::from_iter(j.saturating_sub(1)..7.min(j + 2))));
    assert_eq!(
        colours(7, lines.iter().map(Vec::as_slice).enumerate(), |_, _| true),
        [vec![0, 3, 6], vec![1, 4], vec![2, 5]]
    );
}
