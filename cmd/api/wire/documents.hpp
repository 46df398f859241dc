// Writes and reads the control plane's documents as JSON.
#pragma once

#include "cmd/io/json.hpp"
#include "core/control/context/ports.hpp"

namespace rmgr {

class JsonCodec final : public control::Codec {
public:
    [[nodiscard]] std::string encode(const control::Document& document) const override {
        return std::visit([](const auto& value) { return to_json(value); }, document);
    }
    void decode_into(std::string_view text, control::Document& document) const override {
        std::visit([&]<class Value>(Value& value) { value = from_json<Value>(text); }, document);
    }
};

}  // namespace rmgr
