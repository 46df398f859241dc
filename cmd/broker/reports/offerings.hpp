#pragma once

#include "cmd/broker/books/books.hpp"
#include "cmd/broker/clients/person.hpp"
#include "core/config/config.hpp"
#include "core/messages/dialects.hpp"

namespace rmgr {

message::Offer offer_to(const Person& person, Books& books, const Config& config);
message::TaskSets task_sets_of(JobId id, Books& books);

}  // namespace rmgr
