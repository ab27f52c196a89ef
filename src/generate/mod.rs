//! Inputs, built backwards from where arithmetic breaks.
//!
//! `Arbitrary` makes a [`Recipe`], from libFuzzer's bytes or a seed, and a recipe expands to a block of cases in
//! vectorised loops.

mod ladder;
mod pool;
mod recipe;
mod relation;
mod simplicity;
mod tree;

use anyhow::{Context, Result};
use arbitrary::{Arbitrary, Unstructured};
use fastrand::Rng;

pub use ladder::ladder;
use pool::Source;
pub use recipe::Recipe;

pub use simplicity::{Complexity, complexity};
pub use tree::tree;

use crate::batch::{Batch, Block};
use crate::number::lanes::{LANES, Lanes, vectorised};
use crate::op::{Aim, Contract, Domain, Operands, Signature};

/// Goes up whenever the same fuzzer bytes come to mean other cases.
pub const VERSION: u32 = 2;

/// A longer batch makes more of each recipe, which is quicker than starting on another.
const RECIPES_PER_BATCH: usize = 256;

/// Room to expand recipes in, made once because clearing it costs as much as a pass over it.
#[repr(align(64))]
struct Workspace {
    block: Block,
    noise: Lanes<u64>,
    scratch: relation::Scratch,
}

impl Default for Workspace {
    fn default() -> Self {
        Self { block: [[0; LANES]; 3], noise: [0; LANES], scratch: relation::Scratch::default() }
    }
}

#[derive(Clone, Debug)]
pub struct Generator {
    contract: Contract,
    domain: Option<Domain>,
    sources: Vec<Source>,
    /// Stands in for a case outside the domain.
    pub fallback: Operands,
}

impl Generator {
    /// Fails if the contract's limits leave no case in the domain.
    pub fn new(contract: &Contract) -> Result<Self> {
        let signature = contract.signature;
        let choices = |index: usize| {
            let dtype = signature.input(index);
            let (least, greatest) = contract.bounds[index].unwrap_or(dtype.finite_ordinals());
            let one = dtype.ordinal(dtype.nearest(1.0)).clamp(least, greatest);
            [one, least, greatest].map(|ordinal| if index < signature.arity() { dtype.at_ordinal(ordinal) } else { 0 })
        };
        let mut cases = (0..9).map(|pick| [choices(0)[pick % 3], choices(1)[pick / 3], choices(2)[0]]);
        let fallback = cases.find(|&operands| contract.admits(operands)).with_context(|| {
            format!("`{}` leaves {signature} no case: {}", contract.limits, signature.restriction().unwrap_or_default())
        })?;
        Ok(Self {
            contract: contract.clone(),
            domain: Domain::of(signature),
            sources: signature.inputs().map(Source::new).collect(),
            fallback,
        })
    }

    /// The same generator with some operands held at those of an admitted case.
    fn pinning(&self, pinned: [bool; 3], operands: Operands) -> Self {
        let mut narrowed = Self { fallback: operands, ..self.clone() };
        for index in (0..3).filter(|&index| pinned[index]) {
            let ordinal = self.contract.signature.input(index).ordinal(operands[index]);
            narrowed.contract.bounds[index] = Some((ordinal, ordinal));
        }
        narrowed
    }

    /// Makes the recipe's next block of cases. After its first, one operand stays where the others make the cases new.
    fn expand(&self, recipe: &Recipe, turn: usize, work: &mut Workspace) {
        let (Workspace { block, noise, scratch }, arity) = (work, self.sources.len());
        if turn == 0 {
            recipe.noise(noise);
        }
        let relation = relation::choose(&self.contract.signature, recipe);
        let needs_drawing = |index: usize| match relation {
            Some(relation) => relation.needs(index, turn > 0),
            None => turn == 0 || arity == 1 || index != turn % arity,
        };
        for (index, source) in self.sources.iter().enumerate().filter(|(index, _)| needs_drawing(*index)) {
            source.draw(recipe.operands[index], noise, &mut scratch.values[0], &mut block[index]);
            self.confine(index, noise, &mut block[index]);
            recipe::stir(noise);
        }
        if let Some(relation) = relation {
            relation.apply(&self.sources[0], recipe.multiple, noise, block, scratch);
            self.confine(relation.operand, noise, &mut block[relation.operand]);
            recipe::stir(noise);
        }
        if let Some(domain) = self.domain {
            self.enter_domain(domain, block);
        }
    }

    /// Fills the batch with so many blocks from each recipe in turn.
    pub fn write(&self, recipes: impl Iterator<Item = Recipe>, blocks_per_recipe: usize, batch: &mut Batch) {
        let (work, blocks) = (&mut Workspace::default(), batch.blocks());
        for (first, recipe) in (0..blocks).step_by(blocks_per_recipe).zip(recipes) {
            for turn in 0..blocks_per_recipe.min(blocks - first) {
                self.expand(&recipe, turn, work);
                batch.write(first + turn, &work.block);
            }
        }
    }

    /// Fills a batch with `len` cases. The same generator state gives the same cases.
    pub fn fill(&self, rng: &mut Rng, len: usize, batch: &mut Batch) {
        batch.resize(len);
        let blocks_per_recipe = batch.blocks().div_ceil(RECIPES_PER_BATCH).max(1);
        self.write(std::iter::repeat_with(|| random_recipe(rng)), blocks_per_recipe, batch);
    }

    /// A few cases that are as varied as a long run's: `per_recipe` from each of many recipes.
    pub fn sample(&self, rng: &mut Rng, count: usize, per_recipe: usize) -> Vec<Operands> {
        let work = &mut Workspace::default();
        let mut cases = Vec::with_capacity(count + per_recipe);
        while cases.len() < count {
            self.expand(&random_recipe(rng), 0, work);
            cases.extend((0..per_recipe).map(|lane| work.block.each_ref().map(|lanes| lanes[lane])));
        }
        cases.truncate(count);
        cases
    }

    /// About `count` cases for a program with constants: for each slot, cases that share the operands marked for it.
    pub fn table(&self, constants: &mut Rng, rng: &mut Rng, slots: &[[bool; 3]], count: usize) -> Vec<Vec<Operands>> {
        let arity = self.contract.signature.arity();
        let constants = self.sample(constants, slots.len(), 1);
        let cases = |(&pinned, operands): (&[bool; 3], Operands)| match pinned[..arity].contains(&false) {
            true => self.pinning(pinned, operands).sample(rng, count.div_ceil(slots.len()), 16),
            false => vec![operands],
        };
        slots.iter().zip(constants).map(cases).collect()
    }

    /// Cases for the divisors at which rewriting a division as a product goes wrong: the first with inexact reciprocals,
    /// the first that its own reciprocal does not cancel, and those whose reciprocals are at the format's ends.
    pub fn awkward_divisions(&self, rng: &mut Rng) -> Vec<Operands> {
        let Signature { op, dtype } = self.contract.signature;
        let format = dtype.working_format();
        let uncancelled = (3..1000).map(f64::from).find(|&b| format.round(b * format.round(1.0 / b)) != 1.0);
        let values =
            [3.0, 7.0, 0.75 * format.min_normal()].into_iter().chain(uncancelled).map(|value| dtype.nearest(value));
        let divisors =
            values.chain([dtype.at_ordinal(dtype.finite_ordinals().1)]).filter(|_| op.row().aim == Aim::Quotients);
        let admitted = divisors.map(|b| [self.fallback[0], b, 0]).filter(|&operands| self.contract.admits(operands));
        admitted.flat_map(|operands| self.pinning([false, true, false], operands).sample(rng, 2 * LANES, 8)).collect()
    }

    /// Moves what lies outside an operand's bounds inside: to an end, or anywhere between by value or by ordinal.
    fn confine(&self, index: usize, noise: &Lanes<u64>, lanes: &mut Lanes<u64>) {
        let Some((least, greatest)) = self.contract.bounds[index] else { return };
        let dtype = self.contract.signature.input(index);
        if least == greatest {
            return lanes.fill(dtype.at_ordinal(least));
        }
        let (low, high) = (dtype.to_f64(dtype.at_ordinal(least)), dtype.to_f64(dtype.at_ordinal(greatest)));
        for (bits, &noise) in lanes.iter_mut().zip(noise) {
            if !(least..=greatest).contains(&dtype.ordinal(*bits)) {
                let noise = recipe::remix(noise);
                let share = pool::unit(noise) - 1.0;
                let ordinal = match noise % 16 {
                    0 => least + i128::from(noise >> 62),
                    1 => greatest - i128::from(noise >> 62),
                    2..9 => dtype.ordinal(dtype.nearest(low * (1.0 - share) + high * share)),
                    _ => least + ((u128::from(noise) * (greatest - least) as u128) >> 64) as i128,
                };
                *bits = dtype.at_ordinal(ordinal.clamp(least, greatest));
            }
        }
    }

    fn enter_domain(&self, domain: Domain, block: &mut Block) {
        // Most counts and powers as drawn are outside, and are better folded in than replaced.
        if let (Domain::Count(limit) | Domain::Exponent(limit), None) = (domain, self.contract.bounds[1]) {
            block[1].iter_mut().for_each(|bits| *bits &= limit - 1);
        }
        replace_outside(domain, self.fallback, block);
    }
}

vectorised! {
    fn replace_outside(domain: Domain, fallback: Operands, block: &mut Block) {
        let [first, second, _] = block;
        for (a, b) in first.iter_mut().zip(second) {
            (*a, *b) = if domain.admits(*a, *b) { (*a, *b) } else { (fallback[0], fallback[1]) };
        }
    }
}

fn random_recipe(rng: &mut Rng) -> Recipe {
    let words: [u64; 4] = std::array::from_fn(|_| rng.u64(..));
    Recipe::arbitrary(&mut Unstructured::new(bytemuck::bytes_of(&words))).expect("any bytes make a recipe")
}
