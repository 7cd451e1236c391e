// The service of the Thrift legacy source.
struct Event { 1: i64 timestamp, 2: i32 priority, 3: binary body, 4: i64 nanos, 5: string host, 6: map<string, binary> fields }

service Source {
  oneway void append(1: Event evt),
  void close()
}
