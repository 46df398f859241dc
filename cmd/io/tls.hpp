// Provides TLS 1.3 between a worker and its broker. The caller moves the bytes to and from a
// socket. A worker recognises the broker by the Ed25519 public key in its token, so no certificate
// authority is involved.
//
// OpenSSL is loaded at its first use, because loading it at start-up more than doubles the time
// that every command takes to start (from 0.7 ms to 1.7 ms).
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct ssl_st;      // NOLINT(readability-identifier-naming): OpenSSL's
struct ssl_ctx_st;  // NOLINT(readability-identifier-naming)

namespace rmgr {

// Keys and digests are in hex. These functions throw if OpenSSL is missing.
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
    // Makes a client, which sends no data until the server has proved that it has this key.
    explicit Tls(std::string public_key);

    [[nodiscard]] bool is_established() const { return established_; }
    // Appends handshake messages to `encrypted`. Once the session is established, it also moves
    // all of `plain` there.
    void encrypt(std::string& plain, std::string& encrypted);
    // Appends to `plain`. After a protocol error the session must not be used again.
    void decrypt(std::string_view encrypted, std::string& plain);

private:
    void begin(ssl_ctx_st* context);
    void handshake();
    void take_output(std::string& encrypted);

    std::shared_ptr<ssl_st> session_;
    std::optional<std::string> expected_key_;
    bool established_ = false;
};

}  // namespace rmgr
