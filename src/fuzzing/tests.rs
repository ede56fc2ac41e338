use super::*;

/// Some mutants have to be accepted and some refused, or the seeds reach too little of the parser.
fn mutate(seeds: Vec<Vec<u8>>, check: fn(&[u8]) -> bool, rounds: usize) {
    assert!(check(&seeds[0]));
    let mut random = fastrand::Rng::with_seed(1);
    let mut accepted = 0;
    for _ in 0..rounds {
        let mut bytes = random.choice(&seeds).unwrap().clone();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..=bytes.len());
            let donor = random.choice(&seeds).unwrap();
            let piece = donor[random.usize(..donor.len())..].iter().copied().take(random.usize(1..16));
            match (random.u8(..6), bytes.get_mut(at)) {
                (0 | 1, Some(byte)) => *byte = random.u8(..),
                (2 | 3, Some(byte)) => *byte ^= 1 << random.u8(..8),
                (4, Some(_)) => drop(bytes.remove(at)),
                _ => drop(bytes.splice(at..at, piece)),
            }
        }
        accepted += usize::from(check(&bytes));
    }
    assert!((rounds / 100..rounds * 99 / 100).contains(&accepted), "{accepted} of {rounds}");
}

macro_rules! targets {
    ($($name:ident: $rounds:literal),+) => {$(
        #[test]
        fn $name() {
            mutate($name::seeds(), $name::check, $rounds);
        }
    )+};
}

targets!(
    attach_request: 5000, class_file: 5000, descriptor: 20_000, modified_utf8: 20_000, module_image: 3000, options: 3000,
    start_cache: 5000
);
