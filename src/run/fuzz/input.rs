//! What a libFuzzer input means: a test, a variation, and recipes that expand to a batch.

use arbitrary::Unstructured;
use fastrand::Rng;

use crate::generate::Recipe;

const RECIPES: usize = 8;
const INPUT_BYTES: usize = 32 * RECIPES;
/// One input in so many leaves the plain form.
const VARIATION_ODDS: u8 = 8;
/// Constants come from one of so many seeds, since each set costs a pipeline.
const CONSTANT_SEEDS: u8 = 2;

#[derive(Debug)]
pub struct RecipeInput {
    /// The test's index, modulo their number.
    pub test: u16,
    /// Likewise for the test's variations. `None` for the plain form.
    pub variation: Option<u8>,
    pub constant_seed: u64,
    pub recipes: [Recipe; RECIPES],
}

impl RecipeInput {
    /// An input that runs this test in the plain form.
    pub fn for_test(test: u16) -> Vec<u8> {
        [&test.to_le_bytes()[..], &[0]].concat()
    }

    pub fn decode(data: &[u8]) -> arbitrary::Result<Self> {
        let padded = padded(data);
        let mut bytes = Unstructured::new(&padded);
        let test = bytes.arbitrary()?;
        let odds: u8 = bytes.arbitrary()?;
        let variation = bytes.arbitrary()?;
        let constant_seed: u8 = bytes.arbitrary()?;
        let recipes = bytes.arbitrary()?;
        let leaves_plain_form = odds % VARIATION_ODDS == VARIATION_ODDS - 1;
        Ok(Self {
            test,
            variation: leaves_plain_form.then_some(variation),
            constant_seed: u64::from(constant_seed % CONSTANT_SEEDS),
            recipes,
        })
    }
}

/// libFuzzer starts with very short inputs, so what one lacks is drawn from its hash.
fn padded(data: &[u8]) -> Vec<u8> {
    let digest = sha1_smol::Sha1::from(data).digest().bytes();
    let mut rng = Rng::with_seed(bytemuck::pod_read_unaligned(&digest[..8]));
    let mut padded = data.to_vec();
    padded.resize_with(INPUT_BYTES, || rng.u8(..));
    padded
}
