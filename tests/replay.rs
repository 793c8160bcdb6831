//! Replays passes recorded from real operators, so that the model is held to them without Java or a cluster.

#[path = "support/passes.rs"]
mod passes;
mod support;

#[test]
fn the_model_predicts_every_recorded_pass() {
    let files: Vec<_> = std::fs::read_dir(support::fixture("passes")).unwrap().map(Result::unwrap).collect();
    assert!(!files.is_empty());
    for file in files {
        let name = file.file_name().into_string().unwrap();
        let version = name.strip_suffix(".jsonl.gz").unwrap();
        passes::assert_predicted(&passes::read_fixture(version), version);
    }
}
