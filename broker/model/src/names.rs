//! Queue names, ARNs and URL paths.

use crate::limits;

pub const FIFO_SUFFIX: &str = ".fifo";

/// A queue's type is in its name, so the two cannot disagree.
pub fn is_fifo_name(name: &str) -> bool {
    name.ends_with(FIFO_SUFFIX)
}

/// Whether `name` is a legal SQS name, of either type.
pub fn is_queue_name(name: &str) -> bool {
    let stem = name.strip_suffix(FIFO_SUFFIX).unwrap_or(name);
    !stem.is_empty()
        && name.len() <= limits::QUEUE_NAME_CHARS
        && stem.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_')
}

pub fn is_account_id(text: &str) -> bool {
    text.len() == 12 && text.bytes().all(|byte| byte.is_ascii_digit())
}

pub fn is_region(text: &str) -> bool {
    (1..=32).contains(&text.len()) && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}

/// The one SQS account and region that a broker stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Account {
    pub id: String,
    pub region: String,
}

impl Account {
    pub const DEFAULT_ID: &str = "000000000000";
    pub const DEFAULT_REGION: &str = "us-east-1";

    /// ARNs kept from AWS's separate partitions stay valid.
    pub fn partition(&self) -> &'static str {
        match &self.region {
            region if region.starts_with("cn-") => "aws-cn",
            region if region.starts_with("us-gov-") => "aws-us-gov",
            _ => "aws",
        }
    }

    /// The region and id, as they stand in a queue's ARN.
    pub fn in_arn(&self) -> String {
        format!("{}:{}", self.region, self.id)
    }

    pub fn queue_arn(&self, name: &str) -> String {
        ["arn:", self.partition(), ":sqs:", &self.in_arn(), ":", name].concat()
    }

    /// `endpoint` is a scheme and a host, with no trailing slash.
    pub fn queue_url(&self, endpoint: &str, name: &str) -> String {
        [endpoint, "/", &self.id, "/", name].concat()
    }

    pub fn owns(&self, arn: &QueueArn<'_>) -> bool {
        arn.account_id == self.id && arn.region == self.region
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct QueueArn<'a> {
    pub region: &'a str,
    pub account_id: &'a str,
    pub name: &'a str,
}

impl<'a> QueueArn<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        match text.splitn(6, ':').collect::<Vec<_>>()[..] {
            ["arn", partition, "sqs", region, account_id, name] if partition.starts_with("aws") && !name.is_empty() => {
                Some(Self { region, account_id, name })
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fifo_suffix_counts_towards_the_length() {
        assert!(is_queue_name(&"a".repeat(80)));
        assert!(is_queue_name(&format!("{}.fifo", "a".repeat(75))));
        for bad in ["", ".fifo", "a.b", "a.fifo.fifo", "é", &"a".repeat(81), &format!("{}.fifo", "a".repeat(76))] {
            assert!(!is_queue_name(bad), "{bad}");
        }
    }

    #[test]
    fn an_arn_names_its_partition_and_parses_back() {
        let account = Account { id: "111122223333".into(), region: "cn-north-1".into() };
        let text = account.queue_arn("jobs");
        assert_eq!(text, "arn:aws-cn:sqs:cn-north-1:111122223333:jobs");
        assert!(QueueArn::parse(&text).is_some_and(|arn| account.owns(&arn) && arn.name == "jobs"));
        assert_eq!(QueueArn::parse("arn:aws:sns:us-east-1:111122223333:jobs"), None);
    }
}
