// Loads OpenSSL, and runs its TLS sessions on memory buffers.
#include "cmd/io/tls.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <array>
#include <span>

#include "core/base/error.hpp"
#include "core/base/units.hpp"

namespace rmgr {
namespace {

constexpr std::size_t record_size = 16 * kib;
using KeyBytes = std::array<unsigned char, 32>;

template <class Function>
Function* find_function(const char* name) {
    static void* const library = ::dlopen("libssl.so.3", RTLD_NOW | RTLD_LOCAL);
    void* function = library == nullptr ? nullptr : ::dlsym(library, name);
    if (function == nullptr)
        throw Error{ErrorKind::system, "a pool needs OpenSSL 3, which cannot be loaded",
                    "install the package libssl3"};
    return reinterpret_cast<Function*>(function);  // NOLINT(*-reinterpret-cast)
}

// NOLINTNEXTLINE(*-macro-usage): it needs both the name and the type
#define OPENSSL(name)                                                          \
    [] {                                                                       \
        static auto* const entry_point = find_function<decltype(name)>(#name); \
        return entry_point;                                                    \
    }()

Error tls_failure(ErrorKind kind, std::string_view action) {
    const char* reason = OPENSSL(ERR_reason_error_string)(OPENSSL(ERR_get_error)());
    OPENSSL(ERR_clear_error)();
    return {kind, fmt::format("{}: {}", action,
                              reason == nullptr ? "the connection was closed" : reason)};
}

void check_tls(bool succeeded) {
    if (!succeeded) throw tls_failure(ErrorKind::system, "cannot set up TLS");
}

template <class Object>
std::shared_ptr<Object> owned(Object* object, void (*release)(Object*)) {
    check_tls(object != nullptr);
    return {object, release};
}

std::string hex_of(std::span<const unsigned char> bytes) {
    std::string text;
    for (const unsigned char byte : bytes) text += fmt::format("{:02x}", byte);
    return text;
}

std::shared_ptr<EVP_PKEY> key_from(const std::string& hex) {
    KeyBytes bytes{};
    std::size_t size = 0;
    check_tls(OPENSSL(OPENSSL_hexstr2buf_ex)(bytes.data(), bytes.size(), &size, hex.c_str(), 0) ==
              1);
    return owned(
        OPENSSL(EVP_PKEY_new_raw_private_key)(EVP_PKEY_ED25519, nullptr, bytes.data(), size),
        OPENSSL(EVP_PKEY_free));
}

// The result is empty unless the key is an Ed25519 key.
std::string public_part(const EVP_PKEY* key) {
    KeyBytes bytes{};
    std::size_t size = bytes.size();
    const bool found = key != nullptr && OPENSSL(EVP_PKEY_is_a)(key, "ED25519") == 1 &&
                       OPENSSL(EVP_PKEY_get_raw_public_key)(key, bytes.data(), &size) == 1;
    return found ? hex_of(bytes) : "";
}

std::shared_ptr<SSL_CTX> new_context() {
    auto context = owned(OPENSSL(SSL_CTX_new)(OPENSSL(TLS_method)()), OPENSSL(SSL_CTX_free));
    check_tls(OPENSSL(SSL_CTX_ctrl)(context.get(), SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_3_VERSION,
                                    nullptr) == 1);
    // Buffers are released between records, because a broker may have hundreds of idle workers.
    OPENSSL(SSL_CTX_ctrl)(context.get(), SSL_CTRL_MODE, SSL_MODE_RELEASE_BUFFERS, nullptr);
    OPENSSL(SSL_CTX_set_num_tickets)(context.get(), 0);
    return context;
}

}  // namespace

std::string new_private_key() {
    const auto key =
        owned(OPENSSL(EVP_PKEY_Q_keygen)(nullptr, nullptr, "ED25519"), OPENSSL(EVP_PKEY_free));
    KeyBytes bytes{};
    std::size_t size = bytes.size();
    check_tls(OPENSSL(EVP_PKEY_get_raw_private_key)(key.get(), bytes.data(), &size) == 1);
    return hex_of(bytes);
}

std::string public_key_of(const std::string& private_key) {
    return public_part(key_from(private_key).get());
}

std::string sha256_of(std::string_view text) {
    KeyBytes digest{};
    check_tls(OPENSSL(EVP_Q_digest)(nullptr, "SHA256", nullptr, text.data(), text.size(),
                                    digest.data(), nullptr) == 1);
    return hex_of(digest);
}

// The certificate is only a wrapper for the key. No client checks its dates or names.
TlsServer::TlsServer(const std::string& private_key) : context_(new_context()) {
    const auto key = key_from(private_key);
    const auto certificate = owned(OPENSSL(X509_new)(), OPENSSL(X509_free));
    OPENSSL(X509_gmtime_adj)(OPENSSL(X509_getm_notBefore)(certificate.get()), 0);
    OPENSSL(X509_gmtime_adj)(OPENSSL(X509_getm_notAfter)(certificate.get()), 0);
    check_tls(OPENSSL(X509_set_pubkey)(certificate.get(), key.get()) == 1 &&
              OPENSSL(X509_sign)(certificate.get(), key.get(), nullptr) > 0 &&
              OPENSSL(SSL_CTX_use_certificate)(context_.get(), certificate.get()) == 1 &&
              OPENSSL(SSL_CTX_use_PrivateKey)(context_.get(), key.get()) == 1);
}

Tls::Tls(const TlsServer& server) {
    begin(server.context_.get());
    OPENSSL(SSL_set_accept_state)(session_.get());
}

Tls::Tls(std::string public_key) : expected_key_(std::move(public_key)) {
    begin(new_context().get());
    OPENSSL(SSL_set_connect_state)(session_.get());
    handshake();
}

void Tls::begin(SSL_CTX* context) {
    session_ = owned(OPENSSL(SSL_new)(context), OPENSSL(SSL_free));
    BIO* in = OPENSSL(BIO_new)(OPENSSL(BIO_s_mem)());
    BIO* out = OPENSSL(BIO_new)(OPENSSL(BIO_s_mem)());
    OPENSSL(SSL_set_bio)(session_.get(), in, out);
    check_tls(in != nullptr && out != nullptr);
}

// The handshake itself proves that the server holds the key in its certificate.
void Tls::handshake() {
    const int result = OPENSSL(SSL_do_handshake)(session_.get());
    if (result != 1 && OPENSSL(SSL_get_error)(session_.get(), result) == SSL_ERROR_WANT_READ)
        return;
    if (result != 1)
        throw tls_failure(ErrorKind::protocol,
                          "the TLS handshake failed, so the other end may not be rmgr");
    const X509* certificate = OPENSSL(SSL_get0_peer_certificate)(session_.get());
    if (expected_key_ && (certificate == nullptr ||
                          public_part(OPENSSL(X509_get0_pubkey)(certificate)) != expected_key_)) {
        throw Error{ErrorKind::protocol, "it is not the broker that made this token",
                    "nothing was sent to it; check the address, or make a new token there"};
    }
    established_ = true;
}

void Tls::take_output(std::string& encrypted) {
    BIO* out = OPENSSL(SSL_get_wbio)(session_.get());
    const std::size_t before = encrypted.size();
    const std::size_t count = OPENSSL(BIO_ctrl_pending)(out);
    if (count == 0) return;
    encrypted.resize(before + count);
    OPENSSL(BIO_read)(out, &encrypted[before], static_cast<int>(count));
}

void Tls::encrypt(std::string& plain, std::string& encrypted) {
    take_output(encrypted);
    if (!established_) return;
    for (std::size_t done = 0; done < plain.size(); done += record_size) {
        const auto count = static_cast<int>(std::min(record_size, plain.size() - done));
        // A write fails only after `decrypt` has thrown, so the error has been reported.
        if (OPENSSL(SSL_write)(session_.get(), &plain[done], count) != count)
            OPENSSL(ERR_clear_error)();
        take_output(encrypted);
    }
    plain.clear();
    if (plain.capacity() > 32 * record_size) plain.shrink_to_fit();
}

void Tls::decrypt(std::string_view encrypted, std::string& plain) {
    OPENSSL(BIO_write)(OPENSSL(SSL_get_rbio)(session_.get()), encrypted.data(),
                       static_cast<int>(encrypted.size()));
    if (!established_) handshake();
    std::array<char, record_size> buffer;  // NOLINT(*-member-init): SSL_read fills it
    while (established_) {
        const int count = OPENSSL(SSL_read)(session_.get(), buffer.data(), record_size);
        if (count <= 0 && OPENSSL(SSL_get_error)(session_.get(), count) == SSL_ERROR_WANT_READ)
            return;
        if (count <= 0) throw tls_failure(ErrorKind::protocol, "the TLS connection failed");
        plain.append(buffer.data(), static_cast<std::size_t>(count));
    }
}

}  // namespace rmgr
