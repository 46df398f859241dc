// TLS 1.3 between a worker and its broker, on bytes that the caller carries. OpenSSL is loaded when
// it is first needed, so that no other command pays for it.
//
// The broker is known by its Ed25519 public key, which a token carries. No authority is involved.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct ssl_st;      // NOLINT(readability-identifier-naming): OpenSSL's
struct ssl_ctx_st;  // NOLINT(readability-identifier-naming)

namespace rmgr {

// Keys and digests are in hex. These throw if the library is missing.
std::string new_private_key();
std::string public_key_of(const std::string& private_key);
std::string sha256_of(std::string_view text);

class TlsServer {
public:
    explicit TlsServer(const std::string& private_key);

private:
    friend class Tls;
    std::shared_ptr<ssl_ctx_st> context_;
};

class Tls {
public:
    explicit Tls(const TlsServer& server);
    // A client. It sends nothing of the caller's until the server has proved that it has this key.
    explicit Tls(std::string public_key);

    [[nodiscard]] bool is_established() const { return established_; }
    // Moves `plain` to `encrypted` once it is established, with whatever the handshake has to say.
    void encrypt(std::string& plain, std::string& encrypted);
    // Throws a protocol error, after which it is useless.
    void decrypt(std::string_view encrypted, std::string& plain);

private:
    void begin(ssl_ctx_st* context);
    void shake_hands();
    void take_output(std::string& encrypted);

    std::shared_ptr<ssl_st> session_;
    std::optional<std::string> expected_key_;
    bool established_ = false;
};

}  // namespace rmgr
