package dapl

// #include "api.h"
// #define dat_extension_op DAT.extension_op
// static DAT_RETURN query_counters(handle h, int counter, uint64_t *values, _Bool reset)
// { return dat_ib_query_counters(h, counter, values, reset); }
// static DAT_RETURN print_counters(handle h, int counter, _Bool reset)
// {
// 	DAT_RETURN code = dat_ib_print_counters(h, counter, reset);
// 	fflush(stdout);
// 	return code;
// }
// /* The header's macros for these two name a type that it does not declare. */
// static DAT_RETURN start_counters(handle ia, DAT_IA_COUNTER_TYPE group) { return dat_extension_op(H(ia), DAT_IB_START_COUNTERS_OP, group); }
// static DAT_RETURN stop_counters(handle ia, DAT_IA_COUNTER_TYPE group) { return dat_extension_op(H(ia), DAT_IB_STOP_COUNTERS_OP, group); }
import "C"

// Counted is an object with counters: an *IA, an *EP or an *EVD. Providers have them only if they
// announce AttrCounters.
type Counted interface {
	Object
	allCounters() Counter
}

func (*IA) allCounters() Counter  { return CounterIAAll }
func (*EP) allCounters() Counter  { return CounterEPAll }
func (*EVD) allCounters() Counter { return CounterEVDAll }

// QueryCounters returns the value of one counter, or for the object's ...All counter every value,
// indexed by Counter. With reset they then restart from zero (dat_ib_query_counters).
func QueryCounters(o Counted, counter Counter, reset bool) ([]uint64, error) {
	var raw [CounterIAAll]C.uint64_t // adapters have the most
	err := o.base().call("dat_ib_query_counters", func() C.DAT_RETURN {
		return C.query_counters(handleOf(o), C.int(counter), &raw[0], C._Bool(reset))
	})
	if err != nil {
		return nil, err
	}
	values := make([]uint64, 1)
	if counter == o.allCounters() {
		values = make([]uint64, counter)
	}
	for i := range values {
		values[i] = uint64(raw[i])
	}
	return values, nil
}

// PrintCounters has the provider print counters to standard output (dat_ib_print_counters).
func PrintCounters(o Counted, counter Counter, reset bool) error {
	return o.base().call("dat_ib_print_counters", func() C.DAT_RETURN { return C.print_counters(handleOf(o), C.int(counter), C._Bool(reset)) })
}

// StartCounters starts sampling a group of counters (dat_ib_start_counter).
func (ia *IA) StartCounters(group CounterGroup) error {
	return ia.call("dat_ib_start_counter", func() C.DAT_RETURN { return C.start_counters(ia.h, C.DAT_IA_COUNTER_TYPE(group)) })
}

// StopCounters stops sampling a group of counters (dat_ib_stop_counter).
func (ia *IA) StopCounters(group CounterGroup) error {
	return ia.call("dat_ib_stop_counter", func() C.DAT_RETURN { return C.stop_counters(ia.h, C.DAT_IA_COUNTER_TYPE(group)) })
}
