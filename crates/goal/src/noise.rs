//! Input for property tests.

/// `count` texts of up to 15 random pieces, the same on every run.
pub(crate) fn noise<'a>(pieces: &'a [&str], count: u64) -> impl Iterator<Item = String> + 'a {
    (0..count).map(|seed| {
        let mut rng = fastrand::Rng::with_seed(seed);
        (0..rng.usize(..16)).map(|_| pieces[rng.usize(..pieces.len())]).collect()
    })
}
