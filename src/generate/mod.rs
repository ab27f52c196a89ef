//! Inputs, built backwards from where arithmetic breaks.
//!
//! `Arbitrary` makes a [`Recipe`], from libFuzzer's bytes or a seed, and a recipe expands to a
//! block of cases in vectorised loops.

mod moves;
mod pool;
mod recipe;
mod simple_cases;
mod simplicity;
#[cfg(test)]
mod tests;

use anyhow::{Context, Result};
use arbitrary::{Arbitrary, Unstructured};
use fastrand::Rng;
pub use moves::simpler;
use pool::ValueSource;
pub use recipe::Recipe;
use recipe::{Draw, Nudge};
pub use simple_cases::simple_cases;
pub use simplicity::complexity;

use crate::number::lanes::{LANES, Lanes};
use crate::reference::{Aimer, Batch, Block, Contract, Domain, MAX_OPERANDS, Operands};

/// Goes up whenever the same fuzzer bytes come to mean other cases.
pub const VERSION: u32 = 2;

/// A longer batch makes more of each recipe, which is quicker than starting on another.
const RECIPES_PER_BATCH: usize = 256;

/// Room to expand recipes in, made once because clearing it costs as much as a pass over it.
#[repr(C, align(64))]
struct Workspace {
    block: Block,
    noise: Lanes<u64>,
    multiples: Lanes<u64>,
    scratch: Lanes<f64>,
    aimer: Box<dyn Aimer>,
}

impl Workspace {
    fn new(contract: &Contract) -> Self {
        Self {
            block: [[0; LANES]; MAX_OPERANDS],
            noise: [0; LANES],
            multiples: [0; LANES],
            scratch: [0.0; LANES],
            aimer: contract.reference.aimer(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Generator {
    contract: Contract,
    sources: Vec<ValueSource>,
    /// Stands in for a case outside the domain.
    pub fallback: Operands,
}

impl Generator {
    /// Fails if the contract's limits leave no case in the domain.
    pub fn new(contract: &Contract) -> Result<Self> {
        let signature = contract.signature;
        // Only the first two operands have rules that one, the least or the greatest may break.
        let candidate = |pick: usize| {
            signature.case(|index, dtype| {
                let (least, greatest) = contract.bounds[index].unwrap_or(dtype.finite_ordinals());
                let one = dtype.ordinal(dtype.nearest(1.0)).clamp(least, greatest);
                let choice = [pick % 3, pick / 3].get(index).copied().unwrap_or(0);
                dtype.at_ordinal([one, least, greatest][choice])
            })
        };
        let fallback = (0..9)
            .map(candidate)
            .find(|&operands| contract.admits(operands))
            .with_context(|| {
                let rule = contract.domain.map(Domain::rule).unwrap_or_default();
                format!(
                    "`{}` leaves {} no case: {rule}",
                    contract.limits, contract.label
                )
            })?;
        Ok(Self {
            contract: contract.clone(),
            sources: signature.inputs().map(ValueSource::new).collect(),
            fallback,
        })
    }

    /// The same generator with some operands held at those of an admitted case.
    fn pinning(&self, pinned: [bool; MAX_OPERANDS], operands: Operands) -> Self {
        let mut narrowed = Self {
            fallback: operands,
            ..self.clone()
        };
        for index in (0..MAX_OPERANDS).filter(|&index| pinned[index]) {
            let ordinal = self
                .contract
                .signature
                .input(index)
                .ordinal(operands[index]);
            narrowed.contract.bounds[index] = Some((ordinal, ordinal));
        }
        narrowed
    }

    /// Makes the recipe's next block of cases. After its first, one operand stays where the others
    /// make the cases new.
    fn expand(&self, recipe: &Recipe, turn: usize, work: &mut Workspace) {
        let arity = self.sources.len();
        if turn == 0 {
            recipe.noise(&mut work.noise);
        }
        let is_aimed = recipe
            .relation
            .is_some_and(|pick| work.aimer.choose(pick, &mut recipe.rng()));
        for (index, source) in self.sources.iter().enumerate() {
            let needs_drawing = match is_aimed {
                true => work.aimer.needs(index, turn > 0),
                false => turn == 0 || arity == 1 || index != turn % arity,
            };
            if needs_drawing {
                source.draw(
                    recipe.operands[index],
                    &work.noise,
                    &mut work.scratch,
                    &mut work.block[index],
                );
                self.confine(index, &work.noise, &mut work.block[index]);
                recipe::stir(&mut work.noise);
            }
        }
        if is_aimed {
            self.aim(recipe.multiple, work);
        }
        if let Some(domain) = self.contract.domain {
            self.enter_domain(domain, &mut work.block);
        }
    }

    fn aim(&self, multiple: Draw, work: &mut Workspace) {
        let Workspace {
            block,
            noise,
            multiples,
            scratch,
            aimer,
        } = work;
        let positive = Draw {
            nudge: Nudge::None,
            signed: false,
            ..multiple
        };
        self.sources[0].draw(positive, noise, scratch, multiples);
        let aimed = aimer.aim(noise, multiples, block);
        if let Some(nudged) = aimed.nudged {
            let draw = Draw {
                signed: multiple.signed && nudged.may_negate,
                ..multiple
            };
            pool::perturb(
                &self.sources[0].dtype,
                draw,
                noise,
                &mut block[nudged.operand],
            );
        }
        for index in (0..self.sources.len()).filter(|&index| aimed.changed[index]) {
            self.confine(index, noise, &mut block[index]);
        }
        recipe::stir(noise);
    }

    /// Fills the batch with so many blocks from each recipe in turn.
    pub fn write(
        &self,
        recipes: impl Iterator<Item = Recipe>,
        blocks_per_recipe: usize,
        batch: &mut Batch,
    ) {
        let work = &mut Workspace::new(&self.contract);
        let blocks = batch.blocks();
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
        self.write(
            std::iter::repeat_with(|| random_recipe(rng)),
            blocks_per_recipe,
            batch,
        );
    }

    /// A few cases that are as varied as a long run's: `per_recipe` from each of many recipes.
    pub fn sample(&self, rng: &mut Rng, count: usize, per_recipe: usize) -> Vec<Operands> {
        let work = &mut Workspace::new(&self.contract);
        let mut cases = Vec::with_capacity(count + per_recipe);
        while cases.len() < count {
            self.expand(&random_recipe(rng), 0, work);
            for lane in 0..per_recipe {
                cases.push(work.block.each_ref().map(|lanes| lanes[lane]));
            }
        }
        cases.truncate(count);
        cases
    }

    /// About `count` cases for a program with constants: for each slot, cases that share the
    /// operands marked for it.
    pub fn table(
        &self,
        constants: &mut Rng,
        rng: &mut Rng,
        slots: &[[bool; MAX_OPERANDS]],
        count: usize,
    ) -> Vec<Vec<Operands>> {
        let arity = self.contract.signature.arity();
        let constants = self.sample(constants, slots.len(), 1);
        let per_slot = count.div_ceil(slots.len());
        let mut table = Vec::new();
        for (&pinned, operands) in slots.iter().zip(constants) {
            let has_free_operand = pinned[..arity].contains(&false);
            table.push(if has_free_operand {
                self.pinning(pinned, operands).sample(rng, per_slot, 16)
            } else {
                vec![operands]
            });
        }
        table
    }

    /// Cases for the divisors at which rewriting a division as a product goes wrong: the first with
    /// inexact reciprocals, the first that its own reciprocal does not cancel, and those whose
    /// reciprocals are at the format's ends.
    pub fn awkward_divisions(&self, rng: &mut Rng) -> Vec<Operands> {
        if !self.contract.reference.divides() {
            return Vec::new();
        }
        let dtype = self.contract.label.dtype;
        let format = dtype.working_format();
        let is_uncancelled = |&b: &f64| format.round(b * format.round(1.0 / b)) != 1.0;
        let mut values = vec![3.0, 7.0, 0.75 * format.min_normal()];
        values.extend((3..1000).map(f64::from).find(is_uncancelled));
        let mut divisors: Vec<_> = values.into_iter().map(|b| dtype.nearest(b)).collect();
        divisors.push(dtype.at_ordinal(dtype.finite_ordinals().1));
        let mut cases = Vec::new();
        for divisor in divisors {
            let operands = [self.fallback[0], divisor, 0, 0];
            if self.contract.admits(operands) {
                let dividends = self.pinning([false, true, false, false], operands);
                cases.extend(dividends.sample(rng, 2 * LANES, 8));
            }
        }
        cases
    }

    /// Moves what lies outside an operand's bounds inside: to an end, or anywhere between by value
    /// or by ordinal.
    fn confine(&self, index: usize, noise: &Lanes<u64>, lanes: &mut Lanes<u64>) {
        let Some((least, greatest)) = self.contract.bounds[index] else {
            return;
        };
        let dtype = self.contract.signature.input(index);
        if least == greatest {
            return lanes.fill(dtype.at_ordinal(least));
        }
        let low = dtype.to_f64(dtype.at_ordinal(least));
        let high = dtype.to_f64(dtype.at_ordinal(greatest));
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
        if let (Domain::Count(limit) | Domain::Exponent(limit), None) =
            (domain, self.contract.bounds[1])
        {
            block[1].iter_mut().for_each(|bits| *bits &= limit - 1);
        }
        domain.replace_outside(self.fallback, block);
    }
}

fn random_recipe(rng: &mut Rng) -> Recipe {
    let words: [u64; 4] = std::array::from_fn(|_| rng.u64(..));
    Recipe::arbitrary(&mut Unstructured::new(bytemuck::bytes_of(&words)))
        .expect("any bytes make a recipe")
}
