use super::*;

fn redactor() -> Redactor {
    let variables = [
        ("OPENAI_API_KEY", "alpha-value"),
        ("PGPASSWORD", "quo\"te\\d/é"),
        ("DATABASE_URL", "postgres://app:bravo-pw@db/app"),
        ("DB_PASS", "test"),
        ("PATH", "/usr/local/bin"),
        ("PWD", "/home/me/project"),
        ("SSH_AUTH_SOCK", "/run/agent"),
        ("GIT_AUTHOR_NAME", "Some Author"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/etc/google.json"),
        ("MAX_TOKENS", "100000"),
        ("USE_AUTH", "true"),
    ];
    let file = "\u{FEFF}A=charlie-value\r\nnot a line\r\nexport B = \"delta value\" # note\r\nC='pa$$word#1'\nD=\"unclosed-one\n\
                # OLD_TOKEN=echo-value\nPORT=3000\nDEBUG=true\nNODE_ENV=production\nAPP_NAME=my-storefront\n\
                API_URL=http://localhost:8080/v1\nEMPTY=\nE='first-line-of-many\nsecond-line-of-many'\n";
    Redactor::new(variables.map(|(name, value)| (name.into(), value.into())), &[file.into()])
}

#[test]
fn known_values_are_hidden() {
    let redactor = redactor();
    for secret in [
        "alpha-value",
        "quo\"te\\d/é",
        r#"quo\"te\\d/é"#,
        "bravo-pw",
        "DB_PASS=test",
        "charlie-value",
        "delta value",
        "pa$$word#1",
        "unclosed-one",
        "echo-value",
        "second-line-of-many",
    ] {
        assert_eq!(redactor.redact(&format!("é{secret}!")), "é[redacted]!", "{secret}");
    }
}

#[test]
fn ordinary_text_and_settings_are_left_alone() {
    let text = "test /usr/local/bin /home/me/project /run/agent Some Author /etc/google.json 100000 true 3000 production \
                my-storefront http://localhost:8080/v1 task-management-overview-page sk-learn-compatible-estimators \
                token = read_token_from_the_file() npm_config_registry_address git@host:me/x http://host:80/@me \
                commit 04e5295af26963e324998af26963e324998af269 -----BEGIN PUBLIC KEY-----";
    assert_eq!(redactor().redact(text), text);
}

#[test]
fn common_token_shapes_are_hidden() {
    let (redactor, random) = (Redactor::new([], &[]), "aB3dE6gH9j".repeat(4));
    for prefix in [
        "sk-",
        "sk-ant-api03-",
        "ghp_",
        "github_pat_",
        "glpat-",
        "xoxb-",
        "sk_live_",
        "AIza",
        "hf_",
        "npm_",
        "123456789:AA",
    ] {
        assert_eq!(redactor.redact(&format!(r"a\n{prefix}{random} b")), r"a\n[redacted] b", "{prefix}");
    }
    for (before, secret, after) in [
        ("id ", format!("AKIA{}", "AB12".repeat(4)), ""),
        ("", format!("eyJ{random}.eyJ{random}.{random}"), ""),
        ("Authorization: Bearer ", random.clone(), "'"),
        ("{\"client_secret\": \"", random.clone(), "\"}"),
        ("aws_secret_access_key = ", random.clone(), "\n"),
        ("redis://:", "p@ss".into(), "@host/0"),
    ] {
        assert_eq!(redactor.redact(&format!("{before}{secret}{after}")), format!("{before}{REDACTED}{after}"));
    }
}

#[test]
fn a_private_key_is_hidden_even_in_part() {
    let [begin, end] = ["BEGIN", "END"].map(|word| format!("-----{word} RSA PRIVATE KEY-----"));
    let body = vec!["MIIEow+/".repeat(8); 3].join("\n");
    for key in [format!("{begin}\n{body}\nAb==\n{end}"), format!("{begin}\n{body}"), format!("{body}\nAb==\n{end}")] {
        assert_eq!(Redactor::new([], &[]).redact(&format!("é\n{key}\n3 passed")), "é\n[redacted]\n3 passed");
    }
}

#[test]
fn no_known_value_survives_in_any_text() {
    let pieces =
        ["alpha-value", "alpha-", "delta value", "é", "\n", "=", "\"", "'", "KEY", "sk-", "://a:", "@", "\\", " #"];
    let (redactor, mut rng) = (redactor(), fastrand::Rng::with_seed(1));
    for _ in 0..1_000 {
        let text: String = (0..rng.usize(..16)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
        let redacted = redactor.redact(&text);
        assert!(!redacted.contains("alpha-value") && !redacted.contains("delta value"), "{text}");
        let file = format!("{text}\nTOKEN=foxtrot");
        assert_eq!(Redactor::new([], &[file]).redact("foxtrot"), REDACTED, "{text}");
    }
}
