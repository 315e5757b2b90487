//! The images that providers take.

use attain_protocol::Image;
use base64::prelude::{BASE64_STANDARD, Engine};
use imagesize::ImageType;

/// 5 MB in base64. An image that a provider refuses would fail every later request too, so these are the lowest limits.
pub(crate) const MAX_BYTES: usize = 3_750_000;
const MAX_SIDE: usize = 8000;

pub(crate) fn media_type(start: &[u8]) -> Option<&'static str> {
    match imagesize::image_type(start).ok()? {
        ImageType::Gif => Some("image/gif"),
        ImageType::Jpeg => Some("image/jpeg"),
        ImageType::Png => Some("image/png"),
        ImageType::Webp => Some("image/webp"),
        _ => None,
    }
}

pub(crate) fn attach(bytes: &[u8]) -> Result<Image, String> {
    if bytes.len() > MAX_BYTES {
        return Err(format!("the image is over {MAX_BYTES} bytes; make a smaller copy"));
    }
    let known = media_type(bytes).zip(imagesize::blob_size(bytes).ok().filter(|size| size.width * size.height > 0));
    let (media_type, size) = known.ok_or("it is not a sound PNG, JPEG, GIF or WebP image")?;
    if size.width.max(size.height) > MAX_SIDE {
        return Err(format!("the image is over {MAX_SIDE} pixels a side; make a smaller copy"));
    }
    Ok(Image { media_type: media_type.into(), base64: BASE64_STANDARD.encode(bytes) })
}
