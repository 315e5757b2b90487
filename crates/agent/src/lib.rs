//! The agents that attain drives.
