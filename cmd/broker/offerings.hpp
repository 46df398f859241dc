#pragma once

#include "cmd/broker/books.hpp"
#include "cmd/broker/config.hpp"
#include "cmd/broker/person.hpp"
#include "cmd/wire/dialect_messages.hpp"

namespace rmgr {

message::Offer offer_to(const Person& person, Books& books, const Config& config);
message::TaskSets task_sets_of(JobId id, Books& books);

}  // namespace rmgr
