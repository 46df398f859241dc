// The base of classes that have only virtual functions, and that are used through references.
#pragma once

namespace rmgr {

class Interface {
public:
    Interface() = default;
    Interface(const Interface&) = delete;
    Interface& operator=(const Interface&) = delete;
    virtual ~Interface() = default;
};

}  // namespace rmgr
