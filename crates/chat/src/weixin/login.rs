//! Logs in to Weixin with a QR code.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use attain_session::Attain;
use qrcode::QrCode;
use qrcode::render::unicode::Dense1x2;
use reqwest::Url;
use serde::Deserialize;
use serde_json::json;

use super::api::{self, Api, BASE_URL, LONG_POLL, Login, TIMEOUT};
use crate::service::Setback;
use crate::{Error, ledger};

const MAX_CODES: u32 = 3;
const PATIENCE: Duration = Duration::from_secs(8 * 60);

/// Where the person who logs in sits.
pub trait Terminal {
    fn say(&mut self, text: &str) -> io::Result<()>;
    /// Lines of block characters, to be shown dark on light.
    fn draw(&mut self, code: &str) -> io::Result<()>;
    fn read_line(&mut self) -> io::Result<String>;
}

#[derive(Deserialize)]
struct Code {
    qrcode: String,
    qrcode_img_content: String,
}

#[derive(Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
enum Status {
    Scaned,
    NeedVerifycode,
    VerifyCodeBlocked,
    Expired,
    ScanedButRedirect {
        redirect_host: Option<String>,
    },
    BindedRedirect,
    Confirmed {
        bot_token: Option<String>,
        ilink_bot_id: Option<String>,
        ilink_user_id: Option<String>,
        baseurl: Option<String>,
    },
    #[serde(other)]
    Wait,
}

pub(super) fn file(attain: &Attain) -> PathBuf {
    ledger::path(attain, "weixin-login.json")
}

/// Stores the token, which a running bridge picks up by itself.
pub async fn log_in_to_weixin(attain: &Attain, terminal: &mut impl Terminal) -> Result<(), Error> {
    let config = attain.chat_config()?.weixin;
    let base = config.as_ref().and_then(|it| it.base_url.as_deref()).unwrap_or(BASE_URL);
    let pace = config.as_ref().map_or(Duration::from_secs(1), |it| it.pace());
    let attempts = async {
        let api = Api::new()?;
        for _ in 0..MAX_CODES {
            if let Some(login) = attempt(&api, base, pace, terminal).await? {
                return Ok(login);
            }
            terminal.say("That code is no longer good.").map_err(failed)?;
        }
        Err(failed(format!("none of {MAX_CODES} codes was confirmed")))
    };
    let login =
        tokio::time::timeout(PATIENCE, attempts).await.map_err(|_| failed("no code was confirmed in time"))??;
    ledger::write(&file(attain), &ledger::json(&login))?;
    let next = if config.is_some() { "" } else { " once `chat.weixin.folder` is in the config" };
    terminal.say(&format!("Logged in. `attain serve` hears you on Weixin{next}.")).map_err(failed)
}

/// `None` where a new code is needed.
async fn attempt(api: &Api, base: &str, pace: Duration, terminal: &mut impl Terminal) -> Result<Option<Login>, Error> {
    // Naming the stored token would get "already bound" in place of a new one, even where it is stale.
    let request = api.post(base, "get_bot_qrcode?bot_type=3", &json!({"local_token_list": []}));
    let code: Code = api::call(request).await.map_err(failed)?;
    let picture = QrCode::new(&code.qrcode_img_content).map_err(failed)?.render::<Dense1x2>().build();
    terminal.draw(&picture).map_err(failed)?;
    let link = &code.qrcode_img_content;
    terminal.say(&format!("Scan this with Weixin on your phone, or open {link}")).map_err(failed)?;

    let (mut polled, mut digits) = (base.to_owned(), None::<String>);
    loop {
        let mut query = url::form_urlencoded::Serializer::new(String::new());
        query.append_pair("qrcode", &code.qrcode).extend_pairs(digits.iter().map(|digits| ("verify_code", digits)));
        let request = api.get(&polled, &format!("get_qrcode_status?{}", query.finish()));
        match api::call(request.timeout(LONG_POLL + TIMEOUT)).await {
            Ok(Status::Wait) | Err(Setback::Passing(_) | Setback::Held(_)) => {}
            Ok(Status::Scaned) => digits = None,
            Ok(Status::NeedVerifycode) => {
                let wrong = if digits.is_some() { "That did not match. " } else { "" };
                terminal.say(&format!("{wrong}Type the number that your phone shows:")).map_err(failed)?;
                digits = Some(terminal.read_line().map_err(failed)?.trim().to_owned());
                continue;
            }
            Ok(Status::Expired | Status::VerifyCodeBlocked) => return Ok(None),
            Ok(Status::ScanedButRedirect { redirect_host }) => {
                let scheme = Url::parse(base).map_err(failed)?.scheme().to_owned();
                polled = given(redirect_host).map_or(polled, |host| format!("{scheme}://{host}"));
            }
            Ok(Status::BindedRedirect) => return Err(failed("Weixin says that this bot is bound already")),
            Ok(Status::Confirmed { bot_token, ilink_bot_id, ilink_user_id, baseurl }) => {
                let [Some(token), Some(bot), Some(user)] = [bot_token, ilink_bot_id, ilink_user_id].map(given) else {
                    return Err(failed("Weixin's confirmation lacks the token, the bot or the user"));
                };
                return Ok(Some(Login { token, bot, user, base_url: given(baseurl).unwrap_or(base.to_owned()) }));
            }
            Err(setback) => return Err(failed(setback)),
        }
        tokio::time::sleep(pace).await;
    }
}

fn given(field: Option<String>) -> Option<String> {
    field.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
}

fn failed(cause: impl ToString) -> Error {
    Error::Login(cause.to_string())
}
