package format

import (
	"math"
	"slices"
	"strings"
)

// pathFunctions can end a JSONPath, as in $.values.length(). They give null for a value that does not suit them.
var pathFunctions = map[string]func(value any) any{
	"length": lengthOf,
	"size":   lengthOf,
	"min":    ofNumbers(slices.Min[[]float64]),
	"max":    ofNumbers(slices.Max[[]float64]),
	"sum":    ofNumbers(sumOf),
	"avg":    ofNumbers(meanOf),
	"stddev": ofNumbers(deviationOf),
}

// cutPathFunction takes the function off the end of a path. It is nil if there is none.
func cutPathFunction(text string) (path string, function func(any) any) {
	for name, function := range pathFunctions {
		if path, found := strings.CutSuffix(text, "."+name+"()"); found {
			return path, function
		}
	}
	return text, nil
}

func lengthOf(value any) any {
	switch value := value.(type) {
	case []any:
		return int64(len(value))
	case map[string]any:
		return int64(len(value))
	}
	return nil
}

func ofNumbers(f func([]float64) float64) func(any) any {
	return func(value any) any {
		list, _ := value.([]any)
		var numbers []float64
		for _, item := range list {
			switch item := item.(type) {
			case int64:
				numbers = append(numbers, float64(item))
			case float64:
				numbers = append(numbers, item)
			}
		}
		if numbers == nil {
			return nil
		}
		return f(numbers)
	}
}

func sumOf(numbers []float64) (sum float64) {
	for _, number := range numbers {
		sum += number
	}
	return sum
}

func meanOf(numbers []float64) float64 { return sumOf(numbers) / float64(len(numbers)) }

func deviationOf(numbers []float64) float64 {
	mean, squares := meanOf(numbers), 0.0
	for _, number := range numbers {
		squares += (number - mean) * (number - mean)
	}
	return math.Sqrt(squares / float64(len(numbers)))
}
