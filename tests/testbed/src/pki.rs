//! Throwaway certificates.

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

pub struct Ca(CertifiedIssuer<'static, KeyPair>);

/// A certificate and its key, as PEM.
#[derive(Clone)]
pub struct Pair {
    pub cert: String,
    pub key: String,
}

/// Of the kind that the chart asks for.
fn key() -> KeyPair {
    KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap()
}

impl Default for Ca {
    fn default() -> Self {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, "testbed CA");
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Self(CertifiedIssuer::self_signed(params, key()).unwrap())
    }
}

impl Ca {
    pub fn pem(&self) -> String {
        self.0.pem()
    }

    /// For loopback and the guard's Service, as server or client, until the start of a year.
    pub fn issue(&self, until: i32) -> Pair {
        let mut params = CertificateParams::new(["127.0.0.1", "capi-guard.capi-guard.svc"].map(String::from)).unwrap();
        params.not_after = rcgen::date_time_ymd(until, 1, 1);
        let key = key();
        Pair { cert: params.signed_by(&key, &self.0).unwrap().pem(), key: key.serialize_pem() }
    }
}
