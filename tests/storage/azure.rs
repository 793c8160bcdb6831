//! Azure, against Azurite, which checks signatures.

use object_store::azure::MicrosoftAzureBuilder;

use crate::servers::{expect_savepoints, expect_words, install_tls, plugin, put, put_savepoints, setting};
use crate::support::Run;

const ACCOUNT: &str = "shop";

fn fill(folder: &str) {
    install_tls();
    let builder = MicrosoftAzureBuilder::new()
        .with_account(ACCOUNT)
        .with_container_name("state")
        .with_access_key(setting("AZURE_KEY"))
        .with_endpoint(setting("AZURE_ENDPOINT"))
        .with_allow_http(true);
    let store = builder.build().unwrap();
    put_savepoints(folder, |file, bytes| put(&store, file, bytes));
}

fn inspect(path: &str) -> Run {
    plugin(&["inspect", path]).env("AZURE_STORAGE_ENDPOINT", setting("AZURE_ENDPOINT")).env("AZURE_ALLOW_HTTP", "true")
}

#[test]
#[ignore = "runs with --all"]
fn a_whole_savepoint_is_told_from_a_broken_one() {
    fill("told");
    for root in ["abfss://state@shop.dfs.core.windows.net", "wasbs://state@shop.blob.core.windows.net"] {
        let key = setting("AZURE_KEY");
        expect_savepoints(|name| inspect(&format!("{root}/told/{name}")).env("AZURE_STORAGE_ACCOUNT_KEY", &key));
    }
}

#[test]
#[ignore = "runs with --all"]
fn a_wrong_key_or_signature_is_named_and_never_shown() {
    fill("closed");
    let wrong = "d3Jvbmcta2V5";
    let signature = format!("sv=2021-08-06&sp=rl&sr=c&se=2100-01-01&sig={wrong}");
    for (name, value) in [("AZURE_STORAGE_ACCOUNT_KEY", wrong), ("AZURE_STORAGE_SAS_KEY", &signature)] {
        let output = inspect("abfss://state@shop.dfs.core.windows.net/closed/whole").env(name, value).output();
        expect_words(&output, 2, &["403", "your credentials"]);
        assert!(!output.to_string().contains(wrong), "{output}");
    }
}

#[test]
fn without_credentials_the_error_says_what_to_set() {
    let output = plugin(&["inspect", "abfss://state@shop.dfs.core.windows.net/a"]).output();
    expect_words(&output, 2, &["no Azure credentials", "az login", "AZURE_STORAGE_ACCOUNT_KEY"]);
}
