//! The agents that need no configuration.

use attain_config::Measure;

pub(super) type Pairs = &'static [(&'static str, &'static str)];

pub(super) struct Known {
    pub(super) name: &'static str,
    /// The adapter's names, the current one first.
    pub(super) programs: &'static [&'static str],
    pub(super) args: &'static [&'static str],
    /// The npm package that has the adapter.
    pub(super) package: &'static str,
    pub(super) how_to_log_in: &'static str,
    pub(super) keys: &'static [&'static str],
    /// Its login methods that take a key, each with the variable that holds it.
    pub(super) key_logins: Pairs,
    pub(super) reports: &'static [Measure],
    /// Variables that turn off a goal loop of its own.
    pub(super) working: Pairs,
    /// Variables that make it ask before it acts, where it has no mode for that.
    pub(super) asking: Pairs,
    /// Variables and arguments that take its tools away.
    pub(super) toolless: Pairs,
    pub(super) toolless_args: &'static [&'static str],
    pub(super) home: Home,
}

/// Where an agent keeps its login, settings and conversations: `$variable/inner`, or `~/usual/inner`.
pub(super) struct Home {
    pub(super) variable: &'static str,
    pub(super) usual: &'static str,
    pub(super) inner: &'static str,
    pub(super) login: &'static str,
    pub(super) settings: &'static [&'static str],
    /// A variable that names a file of defaults, and what that says.
    pub(super) defaults: Option<(&'static str, &'static str)>,
    /// Variables that name other folders which it must be able to write.
    pub(super) scratch: &'static [&'static str],
}

pub(super) const KNOWN: &[Known] = &[
    Known {
        name: "claude",
        programs: &["claude-agent-acp", "claude-code-acp"],
        args: &[],
        package: "@agentclientprotocol/claude-agent-acp",
        how_to_log_in: "Run `claude /login`, or set ANTHROPIC_API_KEY.",
        keys: &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"],
        key_logins: &[],
        reports: &[Measure::Tokens, Measure::Cost],
        working: &[],
        asking: &[],
        toolless: &[],
        toolless_args: &[],
        home: Home {
            variable: "CLAUDE_CONFIG_DIR",
            usual: ".claude",
            inner: "",
            login: ".credentials.json",
            settings: &[
                "../.claude.json",
                ".claude.json",
                "settings.json",
                "CLAUDE.md",
                "agents",
                "commands",
                "output-styles",
                "plugins",
                "rules",
                "skills",
            ],
            defaults: None,
            scratch: &["CLAUDE_CODE_TMPDIR"],
        },
    },
    Known {
        name: "codex",
        programs: &["codex-acp"],
        args: &[],
        package: "@agentclientprotocol/codex-acp",
        how_to_log_in: "Run `codex login`, or set OPENAI_API_KEY.",
        keys: &["CODEX_API_KEY", "OPENAI_API_KEY"],
        key_logins: &[
            ("api-key", "CODEX_API_KEY"),
            ("api-key", "OPENAI_API_KEY"),
            ("codex-api-key", "CODEX_API_KEY"),
            ("openai-api-key", "OPENAI_API_KEY"),
        ],
        reports: &[Measure::Tokens],
        working: &[("CODEX_CONFIG", r#"{"features": {"goals": false}}"#)],
        asking: &[],
        toolless: &[(
            "CODEX_CONFIG",
            r#"{"features": {"goals": false, "shell_tool": false, "multi_agent": false}, "web_search": "disabled"}"#,
        )],
        toolless_args: &[],
        home: Home {
            variable: "CODEX_HOME",
            usual: ".codex",
            inner: "",
            login: "auth.json",
            settings: &["config.toml", "AGENTS.md", "prompts", "rules", "skills"],
            defaults: None,
            scratch: &[],
        },
    },
    Known {
        name: "gemini",
        programs: &["gemini"],
        args: &["--acp"],
        package: "@google/gemini-cli",
        how_to_log_in: "Run `gemini` and sign in, or set GEMINI_API_KEY.",
        keys: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
        key_logins: &[("gemini-api-key", "GEMINI_API_KEY")],
        reports: &[],
        working: &[],
        asking: &[],
        toolless: &[],
        toolless_args: &[],
        home: Home {
            variable: "GEMINI_CLI_HOME",
            usual: "",
            inner: ".gemini",
            login: "oauth_creds.json",
            settings: &[
                "settings.json",
                "google_accounts.json",
                "trustedFolders.json",
                ".env",
                "GEMINI.md",
                "extensions",
            ],
            defaults: None,
            scratch: &[],
        },
    },
    Known {
        name: "opencode",
        programs: &["opencode"],
        args: &["acp"],
        package: "opencode-ai",
        how_to_log_in: "Run `opencode auth login`, or name your provider's key in `agents.opencode.allowEnv`.",
        keys: &["OPENCODE_API_KEY"],
        key_logins: &[],
        // Its count of tokens is that of a run's last request alone.
        reports: &[Measure::Cost],
        working: &[],
        asking: &[("OPENCODE_PERMISSION", r#"{"bash": "ask", "edit": "ask"}"#)],
        toolless: &[("OPENCODE_PERMISSION", r#"{"*": "deny"}"#)],
        toolless_args: &[],
        home: Home {
            variable: "XDG_DATA_HOME",
            usual: ".local/share",
            inner: "opencode",
            login: "auth.json",
            settings: &[],
            defaults: None,
            scratch: &["XDG_CACHE_HOME", "XDG_STATE_HOME"],
        },
    },
    Known {
        name: "qwen",
        programs: &["qwen"],
        args: &["--acp"],
        package: "@qwen-code/qwen-code",
        how_to_log_in: "Run `qwen` and sign in, or set OPENAI_API_KEY, OPENAI_BASE_URL and OPENAI_MODEL.",
        keys: &["DASHSCOPE_API_KEY", "OPENAI_API_KEY"],
        key_logins: &[],
        reports: &[Measure::Tokens],
        working: &[],
        asking: &[],
        toolless: &[],
        // One harmless tool is left, since it would send an empty list, which providers refuse.
        toolless_args: &[
            "--exclude-tools",
            "agent,ask_user_question,edit,enter_plan_mode,exit_plan_mode,get_goal,glob,grep_search,list_agents",
            "--exclude-tools",
            "notebook_edit,read_file,run_shell_command,skill,tool_call,tool_search,update_goal,write_file",
            "--exclude-tools",
            "cron_create,cron_delete,enter_worktree,exit_worktree,loop_wakeup,read_mcp_resource",
            "--exclude-tools",
            "record_artifact,report_findings,send_message,task_stop,web_fetch",
        ],
        home: Home {
            variable: "QWEN_HOME",
            usual: ".qwen",
            inner: "",
            login: "oauth_creds.json",
            settings: &["settings.json", ".env", "QWEN.md", "agents", "commands", "skills"],
            // After each run it would make two requests that it does not report, and that nobody here needs.
            defaults: Some((
                "QWEN_CODE_SYSTEM_DEFAULTS_PATH",
                r#"{"ui": {"enableFollowupSuggestions": false}, "memory": {"enableManagedAutoMemory": false}}"#,
            )),
            scratch: &[],
        },
    },
];
