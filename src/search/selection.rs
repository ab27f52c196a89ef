//! Choosing work: which kernels, on which ops and dtypes, under which contract.

use std::num::NonZeroU16;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::{Named, Unit};
use crate::kernel::{self, Framework, Kernel, Origin};
use crate::number::Dtype;
use crate::op::{Contract, Limits, Op, Signature};

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Choosing work")]
pub struct Selection {
    /// Ops, or the families division, rounding, arithmetic, elementary and cast; fold tries expression trees [default: all but fold]
    #[arg(long, env = "ULPFUZZ_OP", value_delimiter = ',', value_name = "OPS")]
    pub op: Vec<String>,
    /// Operand types [default: all that the op and the device take]
    #[arg(long, env = "ULPFUZZ_DTYPE", value_delimiter = ',', value_name = "DTYPES")]
    pub dtype: Vec<String>,
    #[command(flatten)]
    pub kernels: KernelChoice,
    #[command(flatten)]
    pub limits: Limits,
}

#[derive(Clone, Debug, Default, clap::Args)]
pub struct KernelChoice {
    /// A built-in kernel's name, a GLSL or .py file that defines the function `kernel`, or a .spv module [default: all built-in ones]
    #[arg(long, env = "ULPFUZZ_KERNEL", value_name = "NAME|FILE")]
    pub kernel: Vec<String>,
    /// A GLSL expression in a, b and c, such as 'floor(a / b)'
    #[arg(long, allow_hyphen_values = true)]
    pub expr: Vec<String>,
    /// A folder in which to look for a kernel's includes
    #[arg(short = 'I', long, value_name = "DIR")]
    pub include: Vec<PathBuf>,
    /// A macro for a kernel
    #[arg(short = 'D', long, value_name = "NAME[=VALUE]")]
    pub define: Vec<String>,
    /// A push constant, uniform member or specialization constant of a .spv module; the value n is the batch's length
    #[arg(long, value_name = "NAME=VALUE", value_delimiter = ',')]
    pub set: Vec<String>,
    /// How many elements one workgroup of a .spv module handles [default: one for each invocation]
    #[arg(long, value_name = "N")]
    pub group_elements: Option<NonZeroU16>,
    /// Its own functions take the place of the built-in kernels.
    #[arg(skip)]
    pub framework: Option<Framework>,
}

fn words(list: &[String]) -> impl Iterator<Item = &str> {
    list.iter().flat_map(|words| words.split([',', ' '])).filter(|word| !word.is_empty())
}

impl KernelChoice {
    pub fn is_file(name: &str) -> bool {
        name.contains(['.', '/'])
    }

    fn names(&self) -> Vec<String> {
        let names: Vec<_> = self
            .kernel
            .iter()
            .filter(|name| !Self::is_file(name))
            .map(|name| name.to_lowercase().replace('_', "-"))
            .collect();
        words(&names).map(String::from).collect()
    }

    fn origins(&self, root: &Path) -> Result<Vec<Origin>> {
        let shared = Origin {
            include: self.include.clone(),
            define: self.define.clone(),
            set: self.set.clone(),
            group_elements: self.group_elements,
            framework: self.framework.clone(),
            ..Origin::default()
        };
        let files = self
            .kernel
            .iter()
            .filter(|name| Self::is_file(name))
            .map(|file| Origin { file: Some(file.into()), ..shared.clone() });
        let expressions = self.expr.iter().map(|expr| Origin { expr: Some(expr.clone()), ..shared.clone() });
        files.chain(expressions).map(|origin| origin.anchored(root)).collect()
    }

    /// The chosen kernels of one signature.
    pub fn resolve(&self, root: &Path, signature: Signature) -> Result<Vec<Kernel>> {
        let (names, mut origins) = (self.names(), self.origins(root)?);
        if self.framework.is_some() && names.is_empty() && origins.is_empty() {
            origins.push(Origin { framework: self.framework.clone(), ..Origin::default() });
        }
        let mut kernels = kernel::built_in(signature);
        kernels.retain(|kernel| names.contains(&kernel.name) || (names.is_empty() && origins.is_empty()));
        for origin in origins {
            kernels.push(origin.load(root, signature)?.given());
        }
        Ok(kernels)
    }

    /// Fails for a name that is none of these kernels'.
    pub fn check_names(&self, found: &[&str], signatures: &[Signature]) -> Result<()> {
        if let Some(missing) = self.names().iter().find(|name| !found.contains(&name.as_str())) {
            let mut known: Vec<_> = signatures
                .iter()
                .flat_map(|&signature| kernel::built_in(signature))
                .map(|kernel| kernel.name)
                .collect();
            known.sort();
            known.dedup();
            bail!(
                "no built-in kernel `{missing}` here; choose from {}, or give a file such as ./{missing}.glsl",
                known.join(", ")
            );
        }
        Ok(())
    }
}

/// A signature that has no kernel, or that a kernel or the limits do not fit.
#[derive(Clone, Debug, PartialEq)]
pub struct LeftOut {
    pub signature: Signature,
    pub kernel: Option<String>,
    pub named: Named,
    pub reason: String,
    /// The whole message, if the kernel does not compile.
    pub compile_error: Option<String>,
}

/// The chosen work, and what had to be left out.
#[derive(Default)]
pub struct Work {
    pub units: Vec<Unit>,
    pub left_out: Vec<LeftOut>,
}

impl Work {
    pub fn extend(&mut self, other: Work) {
        self.units.extend(other.units);
        self.left_out.extend(other.left_out);
    }
}

impl Selection {
    /// What to test.
    pub fn signatures(&self) -> Result<Vec<Signature>> {
        let mut signatures = self.allowed()?;
        signatures.retain(|signature| signature.op != Op::Fold || words(&self.op).next().is_some());
        if let Some(name) = self.name_without(&signatures)? {
            bail!("none of the chosen ops and dtypes goes with {name}; `ulpfuzz list` shows what each op takes");
        }
        Ok(signatures)
    }

    /// The first op, family or dtype that is named, and that none of these signatures has.
    pub fn name_without(&self, signatures: &[Signature]) -> Result<Option<&str>> {
        for name in words(&self.op) {
            let ops = Op::select(name)?;
            if !signatures.iter().any(|signature| ops.contains(&signature.op)) {
                return Ok(Some(name));
            }
        }
        for name in words(&self.dtype) {
            let dtype: Dtype = name.parse()?;
            if !signatures.iter().any(|signature| signature.dtype == dtype) {
                return Ok(Some(name));
            }
        }
        Ok(None)
    }

    /// The names in `--op` that stand for any of these signatures.
    pub fn op_names_among(&self, signatures: &[Signature]) -> Vec<String> {
        let is_among = |ops: Vec<Op>| signatures.iter().any(|signature| ops.contains(&signature.op));
        words(&self.op).filter(|name| Op::select(name).is_ok_and(is_among)).map(String::from).collect()
    }

    fn named(&self, signature: Signature, kernel: Option<&Kernel>) -> Named {
        let origin = kernel.and_then(|kernel| kernel.origin.as_ref()).filter(|origin| origin.library().is_none());
        Named {
            own_kernel: origin.is_some(),
            own_file: origin.is_some_and(|origin| origin.file.is_some()),
            built_in: kernel.is_some_and(|kernel| self.kernels.names().contains(&kernel.name)),
            op: words(&self.op).any(|name| name.parse::<Op>().is_ok_and(|op| op == signature.op)),
            dtype: words(&self.dtype).next().is_some(),
        }
    }

    /// What `--op` and `--dtype` do not rule out. That includes fold, which is tested only if something asks for it.
    pub fn allowed(&self) -> Result<Vec<Signature>> {
        let ops = words(&self.op).map(Op::select).collect::<Result<Vec<_>>>()?.concat();
        let dtypes = words(&self.dtype).map(str::parse).collect::<Result<Vec<Dtype>>>()?;
        let chosen = |signature: &Signature| {
            (ops.is_empty() || ops.contains(&signature.op)) && (dtypes.is_empty() || dtypes.contains(&signature.dtype))
        };
        let trees = Op::Fold.dtypes().map(|dtype| Signature { op: Op::Fold, dtype });
        let signatures: Vec<_> = Signature::all().chain(trees).filter(chosen).collect();
        if let ([], [op, ..], [dtype, ..]) = (&signatures[..], &ops[..], &dtypes[..]) {
            Signature::new(*op, *dtype)?;
        }
        Ok(signatures)
    }

    /// One unit for each kernel, the first of every signature before the second of any. `root` is the project's.
    pub fn work(&self, root: &Path, signatures: &[Signature]) -> Result<Work> {
        let own = !self.kernels.origins(root)?.is_empty();
        ensure!(words(&self.op).next().is_some() || !own, "say with --op what your kernel is meant to compute");
        let KernelChoice { include, define, set, group_elements, .. } = &self.kernels;
        let plain = include.is_empty() && define.is_empty() && set.is_empty() && group_elements.is_none();
        ensure!(
            plain || own,
            "-I, -D, --set and --group-elements are for your own kernel; give one with --kernel or --expr"
        );
        let (mut ranked, mut left_out, mut refused) = (Vec::new(), Vec::new(), Vec::new());
        let semantics = self.limits.semantics.or(self.kernels.framework.as_ref().map(Framework::semantics));
        let limits = Limits { semantics, ..self.limits.clone() };
        let named_dtypes = words(&self.dtype).next().is_some();
        for &signature in signatures {
            let kernels = self.kernels.resolve(root, signature)?;
            let named = self.named(signature, None);
            if kernels.is_empty() && (self.kernels.kernel.is_empty() || named.op) {
                let reason = match self.kernels.kernel.is_empty() {
                    true => "GLSL has no instruction for it, so there is no built-in kernel",
                    false => "it has no built-in kernel of that name",
                };
                left_out.push(LeftOut { signature, kernel: None, named, reason: reason.into(), compile_error: None });
            }
            for (rank, kernel) in kernels.into_iter().enumerate() {
                // A kernel written for `float` is not at fault for having no `double` form, unless that was asked for.
                let own = kernel.origin.is_some().then(|| kernel.name.clone());
                let misfit = if kernel.foreign.is_some() {
                    "the module's buffers hold another type"
                } else {
                    "the kernel does not compile for it"
                };
                let named = self.named(signature, Some(&kernel));
                let name = Some(kernel.name.clone());
                match Contract::new(signature, &limits).and_then(|contract| Unit::new(kernel, contract)) {
                    Ok(mut unit) => {
                        unit.named = named;
                        ranked.push((rank, unit));
                    }
                    Err(error) if (named_dtypes && own.is_some()) || error.is::<kernel::LimitError>() => {
                        return Err(error);
                    }
                    Err(error) => {
                        let compile_error = error.is::<kernel::CompileError>().then(|| format!("{error:#}"));
                        let reason = if compile_error.is_some() { misfit.into() } else { format!("{error:#}") };
                        left_out.push(LeftOut { signature, kernel: name, named, reason, compile_error });
                        refused.push((own, error));
                    }
                }
            }
        }
        let runs = |name: &String| ranked.iter().any(|(_, unit)| unit.kernel.name == *name);
        if let Some((_, error)) =
            refused.into_iter().find(|(own, _)| ranked.is_empty() || own.as_ref().is_some_and(|name| !runs(name)))
        {
            return Err(error);
        }
        self.kernels
            .check_names(&ranked.iter().map(|(_, unit)| unit.kernel.name.as_str()).collect::<Vec<_>>(), signatures)?;
        ensure!(
            !ranked.is_empty(),
            "GLSL has no instruction for {}, so there is no built-in kernel; give one with --kernel or --expr",
            signatures[0]
        );
        ranked.sort_by_key(|(rank, _)| *rank);
        left_out.dedup();
        Ok(Work { units: ranked.into_iter().map(|(_, unit)| unit).collect(), left_out })
    }
}
