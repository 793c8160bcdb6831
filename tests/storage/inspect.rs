//! `inspect` of a path on S3.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::scripted::{Reply, Request, Scripted};
use crate::servers::{self, expect_savepoints, expect_words, plugin_with_s3_keys, put, put_savepoints, s3_address};
use crate::state::{FILE_BYTES, metadata};
use crate::support::Output;

fn inspect_through(proxy: &Scripted, path: &str) -> Output {
    plugin_with_s3_keys(&["inspect", path]).env("AWS_ENDPOINT_URL", &proxy.url).output()
}

fn is_listing(request: &Request) -> bool {
    request.target.contains("list-type=2")
}

/// Writes `FOLDER/chk-1`, which needs the one file `FOLDER/shared/a`, and gives its path.
fn checkpoint(folder: &str) -> String {
    let store = servers::s3();
    put(&store, &format!("{folder}/shared/a"), vec![0; FILE_BYTES]);
    put(&store, &format!("{folder}/chk-1/_metadata"), metadata(1, &[&format!("s3://state/{folder}/shared/a")]));
    format!("s3://state/{folder}/chk-1")
}

#[test]
fn a_whole_savepoint_is_told_from_a_broken_one() {
    let store = servers::s3();
    put_savepoints("told", |file, bytes| put(&store, file, bytes));
    expect_savepoints(|name| plugin_with_s3_keys(&["inspect", &format!("s3://state/told/{name}")]));
}

#[test]
fn files_are_checked_by_the_page_and_not_one_by_one() {
    let store = servers::s3();
    let files: Vec<_> = (0..1_001).map(|number| format!("s3a://state/paged/shared/{number}")).collect();
    for file in &files {
        put(&store, file.trim_start_matches("s3a://state/"), vec![0; FILE_BYTES]);
    }
    put(&store, "paged/chk-1/_metadata", metadata(1, &files.iter().map(String::as_str).collect::<Vec<_>>()));

    let proxy = Scripted::start(|request| request.forward(s3_address()));
    expect_words(&inspect_through(&proxy, "s3://state/paged/chk-1"), 0, &["all its 1001 files"]);
    let requests = proxy.requests();
    let methods: Vec<_> = requests.iter().map(|request| (&*request.method, is_listing(request))).collect();
    // The bucket's region, `_metadata`, and two pages.
    assert_eq!(methods, [("HEAD", false), ("GET", false), ("GET", true), ("GET", true)]);
}

#[test]
fn a_listing_that_is_forbidden_shows_no_file_to_be_missing() {
    let path = checkpoint("forbidden");
    let proxy = Scripted::start(|request| {
        if is_listing(request) {
            return Reply::new(403, &[], "<Error><Code>AccessDenied</Code></Error>");
        }
        request.forward(s3_address())
    });
    expect_words(&inspect_through(&proxy, &path), 2, &["Not known to be whole", "AccessDenied", "may list"]);
}

#[test]
fn a_download_that_breaks_off_is_no_damage() {
    let path = checkpoint("cut");
    let proxy = Scripted::start(|request| {
        let reply = request.forward(s3_address());
        if request.path().ends_with("/_metadata") { reply.cut() } else { reply }
    });
    expect_words(&inspect_through(&proxy, &path), 2, &["could not be read to its end"]);
}

#[test]
fn a_checkpoint_that_its_job_deletes_meanwhile_is_gone_and_not_broken() {
    let path = checkpoint("going");
    let was_read = AtomicBool::new(false);
    let proxy = Scripted::start(move |request| {
        if was_read.load(Ordering::SeqCst) && !is_listing(request) {
            return Reply::new(404, &[], "");
        }
        if is_listing(request) {
            return Reply::new(200, &[], "<ListBucketResult></ListBucketResult>");
        }
        was_read.store(request.method == "GET", Ordering::SeqCst);
        request.forward(s3_address())
    });
    expect_words(&inspect_through(&proxy, &path), 2, &["has no _metadata"]);
}
