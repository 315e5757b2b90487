//! attain's bridges to Discord and Weixin.
