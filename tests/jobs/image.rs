//! The plugin's container image, made by `krew/image` and served by a real registry.

use std::net::{TcpListener, TcpStream};
use std::path::Path;

use tempfile::TempDir;

use crate::job::PATIENCE;
use crate::server::eventually;
use crate::support::{BINARY, Running, program};

pub struct Image {
    pub repository: String,
    _registry: Running,
}

impl Image {
    /// The chart's default.
    pub const TAG: &str = env!("CARGO_PKG_VERSION");

    pub fn push() -> Self {
        let address = TcpListener::bind("127.0.0.1:0").and_then(|free| free.local_addr()).expect("a port is free");
        let registry = program("crane").args(["registry", "serve", "--address", &address.to_string()]).spawn();
        eventually(PATIENCE, || TcpStream::connect(address));

        let folder = TempDir::new().expect("the scratch folder is writable");
        let architecture = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };
        let archive = folder.path().join(format!("debug-linux-{architecture}.tar"));
        write_archive(&archive);
        let repository = format!("{address}/kubectl-bluegreen");
        program("krew/image").arg(format!("{repository}:{}", Self::TAG)).arg(archive).output().success();
        Self { repository, _registry: registry }
    }
}

/// Unlike a release, the debug build is not static, so its libraries go with it.
fn write_archive(archive: &Path) {
    let linked = program("ldd").arg(BINARY).output();
    let libraries = linked.success().stdout.split_whitespace().filter(|word| word.starts_with('/'));
    let builds = Path::new(BINARY).parent().expect("the binary is in a folder");
    let tar = program("tar").args(["--create", "--dereference", "--file"]).arg(archive);
    tar.args(libraries).arg("--directory").arg(builds).arg("kubectl-bluegreen").output().success();
}
