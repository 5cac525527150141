//! Follows the rounding noise of 32-bit floats through the stages.
//!
//! A stage that removes energy leaves the noise of the rows that it was given, so what remains is
//! that much less precise.

/// A singular value of at most this share of ‖A‖_F is rounding noise of 32-bit floats.
const ROUNDING: f64 = 1e-6;

/// The noise, as a multiple of what freshly rounded rows of the same length would have.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Noise(f64);

impl Noise {
    pub const FRESH: Self = Self(1.0);

    /// The size up to which a singular value is noise, in rows with this ‖A‖²_F.
    pub fn level(self, energy: f64) -> f64 {
        ROUNDING * self.0 * energy.sqrt()
    }

    /// Accounts for a step that takes ‖A‖²_F from `before` to `after`, and scales noise by `factor`.
    pub fn follow(&mut self, before: f64, after: f64, factor: f64) {
        if after > 0.0 {
            self.0 = f64::max(1.0, self.0 * factor * (before / after).sqrt());
        }
    }
}
