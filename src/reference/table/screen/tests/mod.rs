mod planted;
mod series;
