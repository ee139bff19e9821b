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
// /* The header's macros for starting and stopping name a type that it does not declare. */
// static DAT_RETURN sample_counters(handle ia, DAT_EXTENDED_OP op, DAT_IA_COUNTER_TYPE group)
// { return dat_extension_op(H(ia), op, group); }
import "C"

import "fmt"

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
// indexed by Counter. With reset they then restart from zero. A counter beyond the object's is an
// error (dat_ib_query_counters).
func QueryCounters(o Counted, counter Counter, reset bool) ([]uint64, error) {
	const function = "dat_ib_query_counters"
	if o != nil && (counter < 0 || counter > o.allCounters()) {
		return nil, fmt.Errorf("%s: a %T has no counter %d", function, o, counter)
	}
	values := make([]uint64, CounterIAAll) // adapters have the most
	err := callOn(o, function, func() C.DAT_RETURN {
		return C.query_counters(handleOf(o), C.int(counter), (*C.uint64_t)(&values[0]), C._Bool(reset))
	})
	switch {
	case err != nil:
		return nil, err
	case counter == o.allCounters():
		return values[:counter], nil
	}
	return []uint64{values[counter]}, nil // The provider stores a single counter at its index too.
}

// PrintCounters has the provider print counters to standard output (dat_ib_print_counters).
func PrintCounters(o Counted, counter Counter, reset bool) error {
	return callOn(o, "dat_ib_print_counters", func() C.DAT_RETURN {
		return C.print_counters(handleOf(o), C.int(counter), C._Bool(reset))
	})
}

// StartCounters starts sampling a group of counters (dat_ib_start_counter).
func (ia *IA) StartCounters(group CounterGroup) error {
	return ia.call("dat_ib_start_counter", func() C.DAT_RETURN {
		return C.sample_counters(ia.h, C.DAT_IB_START_COUNTERS_OP, C.DAT_IA_COUNTER_TYPE(group))
	})
}

// StopCounters stops sampling a group of counters (dat_ib_stop_counter).
func (ia *IA) StopCounters(group CounterGroup) error {
	return ia.call("dat_ib_stop_counter", func() C.DAT_RETURN {
		return C.sample_counters(ia.h, C.DAT_IB_STOP_COUNTERS_OP, C.DAT_IA_COUNTER_TYPE(group))
	})
}
