use std::os::unix::net::UnixListener;

use attain_exec::{Sandbox, SandboxError};
use attain_protocol::{Exit, Grant, Network, SandboxMode};

use crate::{KEY, Machine, succeeded};

const COMMIT: &str = "echo more >> README && git add -A && git commit -qm change && git log --format=%s -1";
const INIT: &str = "git init -q && git add -A && git commit -qm first";

#[tokio::test]
async fn the_workspace_and_a_temporary_folder_can_be_written() {
    let script = "mkdir a b && echo x > a/f && mv a/f b && cp b/f $(mktemp) && cat b/f ~/.gitconfig | head -1";
    assert_eq!(Machine::new().output(script).await, "x");
}

#[tokio::test]
async fn the_shared_temporary_folder_is_granted_only_if_it_holds_nothing_guarded() {
    let mut machine = Machine::new();
    assert_eq!(machine.output("echo $TMPDIR").await, machine.policy.scratch.to_str().unwrap());
    machine.set("TMPDIR", machine.file("tmp/theirs", "").parent().unwrap());
    assert_eq!(machine.output("touch $TMPDIR/ours && ls $TMPDIR").await, "ours\ntheirs");
}

#[tokio::test]
async fn the_home_folder_cannot_be_written_not_even_through_a_link() {
    let machine = Machine::new();
    machine.file("home/.cargo/bin/cargo", "");
    machine.file("home/.npm/_npx/server", "");
    for script in ["touch ~/new", "echo x >> ~/.gitconfig", "rm ~/.cargo/bin/cargo", "touch ~/.npm/_npx/planted"] {
        assert!(machine.refusal(script).await.contains("--allow-path"), "{script}");
    }
    for script in ["ln -s ~/.gitconfig soft && echo x >> soft", "ln ~/.gitconfig hard", "mv ~/.ssh ."] {
        assert_ne!(machine.run(script).await.exit, Exit::Code(0), "{script}");
    }
}

#[tokio::test]
async fn package_caches_can_be_written_whether_or_not_they_existed() {
    let machine = Machine::new();
    machine.file("home/.cargo/config.toml", "");
    let script = "touch ~/.cargo/registry/a && mkdir -p $npm_config_cache/b $GOCACHE/c && echo ${CARGO_HOME:-usual}";
    assert_eq!(machine.output(script).await, "usual");
}

#[tokio::test]
async fn credentials_and_attains_files_cannot_be_read_but_the_output_folder_can() {
    let machine = Machine::new();
    machine.file("home/.aws/credentials", "secret");
    machine.file("home/.bashrc", &format!("export PROVIDER_KEY={KEY}"));
    machine.file("home/.profile", "harmless\n");
    machine.file("attain/output/1.log", "logged");
    assert!(machine.refusal("cat ~/.ssh/id_ed25519").await.contains("--allow github"));
    assert!(machine.refusal("cat ../attain/config.json").await.contains("--sandbox off"));
    assert!(machine.refusal("cat ~/.aws/credentials").await.ends_with("/home/.aws]"));
    assert!(machine.refusal("cat ~/.bashrc").await.ends_with("/home/.bashrc]"));
    assert!(machine.refusal("echo x > ../attain/output/1.log").await.contains("--sandbox off"));
    assert_eq!(machine.output("cat ~/.profile ../attain/output/1.log").await, "harmless\nlogged");
}

#[tokio::test]
async fn a_credential_folder_that_is_a_link_is_hidden_where_it_lies() {
    let machine = Machine::new();
    machine.file("home/dotfiles/kube/config", "secret");
    machine.outside("ln -s dotfiles/kube ~/.kube").await;
    assert!(machine.refusal("cat ~/dotfiles/kube/config").await.contains("--allow-path"));
}

#[tokio::test]
async fn keys_are_withheld_under_any_name_and_in_any_mode_until_allowed() {
    let mut machine = Machine::new();
    machine.set("COPY", format!("Bearer {KEY}"));
    for mode in [SandboxMode::Workspace, SandboxMode::Off] {
        machine.policy.permissions.sandbox = mode;
        assert!(!machine.output("env").await.contains(KEY));
    }
    machine.policy.permissions.allow_env.push("PROVIDER_KEY".into());
    assert_eq!(machine.output("touch ~/unconfined && echo $PROVIDER_KEY").await, KEY);
}

#[tokio::test]
async fn an_allowed_path_can_be_read_and_written_even_if_it_holds_credentials() {
    let mut machine = Machine::new();
    machine.file("home/.codex/auth.json", "login");
    machine.policy.permissions.allow_paths = vec![machine.root.join("home/.codex"), machine.file("home/notes", "")];
    assert_eq!(machine.output("touch ~/.codex/new && cat ~/.codex/auth.json > ~/notes && cat ~/notes").await, "login");
}

#[tokio::test]
async fn a_read_only_sandbox_writes_only_temporary_files() {
    let mut machine = Machine::new();
    machine.policy.permissions.sandbox = SandboxMode::ReadOnly;
    assert!(machine.refusal("echo x > README").await.contains("--sandbox workspace"));
    assert_eq!(machine.output("cp README $(mktemp) && cat README").await, "hello");
}

#[test]
fn a_folder_that_holds_what_must_be_protected_is_refused() {
    let machine = Machine::new();
    let refusal = |folder: &str| {
        Sandbox::new(attain_exec::Policy { workspace: machine.root.join(folder), ..machine.policy.clone() }).err()
    };
    machine.file("home/.docker/config.json", "");
    assert!(matches!(refusal("home"), Some(SandboxError::HoldsHome(_))));
    assert!(matches!(refusal(""), Some(SandboxError::HoldsOwnFiles { .. })));
    assert!(matches!(refusal("home/.docker"), Some(SandboxError::HoldsCredentials { .. })));
    assert!(matches!(refusal("missing"), Some(SandboxError::Path { .. })));
}

#[tokio::test]
async fn git_commits_in_a_repository_a_subfolder_a_linked_worktree_and_a_submodule() {
    let mut machine = Machine::new();
    machine.output(INIT).await;
    let more = "git worktree add -q ../linked && git -c protocol.file.allow=always submodule add -q $PWD module";
    machine.outside(&format!("mkdir sub && {more} && git commit -qm module")).await;
    for folder in ["work", "work/sub", "linked", "work/module"] {
        machine.policy.workspace = machine.root.join(folder);
        assert_eq!(machine.output(COMMIT).await, "change", "{folder}");
    }
}

#[tokio::test]
async fn what_the_agent_writes_does_not_widen_the_next_sandbox() {
    let mut machine = Machine::new();
    machine.outside("git init -q ~/other && mkdir -p ~/other/.git/worktrees/w .cargo").await;
    machine.set("CARGO_HOME", machine.root.join("work/.cargo"));
    machine.set("TMPDIR", machine.root.join("work/tmp"));
    let plant = "echo gitdir: ~/other/.git/worktrees/w > .git; ln -s ~/other tmp; ln -s ~/other .cargo/registry";
    machine.output(plant).await;
    machine.refusal("touch ~/other/.git/hooks/planted").await;

    machine.policy.permissions.allow_paths.push(machine.root.join("work/tmp"));
    assert!(matches!(Sandbox::new(machine.policy), Err(SandboxError::ChangeableLink { .. })));
}

#[test]
fn a_hint_names_the_refused_path_and_only_if_the_sandbox_refused_it() {
    let machine = Machine::new();
    let (sandbox, folder) = (machine.sandbox(), machine.file("opt/there", "").with_file_name(""));
    let folder = folder.to_str().unwrap().trim_end_matches('/');
    let refusals = [
        format!("Error: EACCES: permission denied, mkdir '{folder}/a/b'\n  at /usr/lib/cli.js:1\n  code: 'EACCES'"),
        format!("error: failed to create `{folder}/a`\n\nCaused by:\n  Permission denied (os error 13)"),
    ];
    for output in refusals {
        assert!(sandbox.hint(&output).unwrap().ends_with(&format!("--allow-path {folder}]")), "{output}");
    }
    assert_eq!(sandbox.hint("bash: ./run.sh: Permission denied"), None);
    assert_eq!(
        sandbox.hint(&format!("/bin/sh: {}/run.sh: Permission denied", machine.policy.workspace.display())),
        None
    );
}

#[tokio::test]
async fn no_network_means_no_connection() {
    let mut machine = Machine::new();
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = format!(": > /dev/tcp/127.0.0.1/{}", server.local_addr().unwrap().port());
    machine.output(&connect).await;
    machine.policy.permissions.network = Network::Off;
    assert!(machine.refusal(&connect).await.contains("--no-network"));
}

#[tokio::test]
async fn allow_github_opens_the_login_and_the_agent_but_no_private_key() {
    let mut machine = Machine::new();
    machine.file("home/.config/gh/hosts.yml", "login\n");
    machine.file("home/.ssh/known_hosts", "hosts\n");
    machine.set("SSH_AUTH_SOCK", machine.root.join("agent"));
    assert_eq!(machine.output("echo ${SSH_AUTH_SOCK:-none}").await, "none");
    assert!(machine.refusal("cat ~/.config/gh/hosts.yml").await.contains("--allow github"));
    machine.policy.permissions.allow.push(Grant::Github);
    let script = "cat ~/.config/gh/hosts.yml ~/.ssh/known_hosts; basename $SSH_AUTH_SOCK";
    assert_eq!(machine.output(script).await, "login\nhosts\nagent");
    machine.refusal("cat ~/.ssh/id_ed25519").await;
}

fn is_closed(gap: &str) -> bool {
    !Sandbox::gaps().unwrap().iter().any(|open| open.contains(gap))
}

#[tokio::test]
async fn a_socket_of_the_users_is_out_of_reach_until_allowed() {
    let mut machine = Machine::new();
    let socket = machine.root.join("work/socket");
    let _server = UnixListener::bind(&socket).unwrap();
    let connect = r#"perl -MIO::Socket::UNIX -e 'IO::Socket::UNIX->new("socket") or die'"#;
    let reached = machine.run(connect).await.exit == Exit::Code(0);
    assert_eq!(reached, !cfg!(target_os = "linux") || !is_closed("Unix sockets"));
    machine.policy.permissions.allow_paths.push(socket);
    succeeded(machine.run(connect).await);
}

#[tokio::test]
async fn a_process_outside_the_sandbox_cannot_be_signalled() {
    let finished = Machine::new().run(&format!("kill -0 {}", std::process::id())).await;
    assert_eq!(finished.exit != Exit::Code(0), is_closed("signal"));
}
