// The services of the thrift and scribe sources.
struct Event { 1: required map<string, string> headers, 2: required binary body }
struct LogEntry { 1: string category, 2: string message }

service Source {
  i32 append(1: Event event),
  i32 appendBatch(1: list<Event> events)
}

service Scribe {
  i32 Log(1: list<LogEntry> messages)
}
