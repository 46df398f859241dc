#pragma once

#include "cmd/api/config/config.hpp"
#include "cmd/api/messages/dialects.hpp"
#include "cmd/broker/books/books.hpp"
#include "cmd/broker/clients/person.hpp"

namespace rmgr {

message::Offer offer_to(const Person& person, Books& books, const Config& config);
message::TaskSets task_sets_of(JobId id, Books& books);

}  // namespace rmgr
