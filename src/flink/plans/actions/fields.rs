//! The two fields under `job` that together have the operator redeploy a job from a restore point.

pub const PATH: &str = "initialSavepointPath";
pub const NONCE: &str = "savepointRedeployNonce";
