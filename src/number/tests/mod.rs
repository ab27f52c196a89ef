mod rounding;
mod text;
