package chrono

import (
	"maps"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
)

// locale holds the words of one language, in the forms that CLDR uses inside a date.
type locale struct {
	months, shortMonths, weekdays, shortWeekdays, halfDays, eras []string
}

func newLocale(months, shortMonths, weekdays, shortWeekdays, halfDays, eras string) *locale {
	split := func(words string) []string { return strings.Split(words, "|") }
	return &locale{split(months), split(shortMonths), split(weekdays), split(shortWeekdays), split(halfDays), split(eras)}
}

const (
	numberedMonths       = "1月|2月|3月|4月|5月|6月|7月|8月|9月|10月|11月|12月"
	numberedKoreanMonths = "1월|2월|3월|4월|5월|6월|7월|8월|9월|10월|11월|12월"
)

var english = newLocale(
	"January|February|March|April|May|June|July|August|September|October|November|December",
	"Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec",
	"Monday|Tuesday|Wednesday|Thursday|Friday|Saturday|Sunday", "Mon|Tue|Wed|Thu|Fri|Sat|Sun", "AM|PM", "BC|AD")

//nolint:misspell // not English
var locales = map[string]*locale{
	"en": english,
	"de": newLocale(
		"Januar|Februar|März|April|Mai|Juni|Juli|August|September|Oktober|November|Dezember",
		"Jan.|Feb.|März|Apr.|Mai|Juni|Juli|Aug.|Sept.|Okt.|Nov.|Dez.",
		"Montag|Dienstag|Mittwoch|Donnerstag|Freitag|Samstag|Sonntag", "Mo.|Di.|Mi.|Do.|Fr.|Sa.|So.", "AM|PM", "v. Chr.|n. Chr."),
	"es": newLocale(
		"enero|febrero|marzo|abril|mayo|junio|julio|agosto|septiembre|octubre|noviembre|diciembre",
		"ene|feb|mar|abr|may|jun|jul|ago|sept|oct|nov|dic",
		"lunes|martes|miércoles|jueves|viernes|sábado|domingo", "lun|mar|mié|jue|vie|sáb|dom", "a.\u00a0m.|p.\u00a0m.", "a. C.|d. C."),
	"fr": newLocale(
		"janvier|février|mars|avril|mai|juin|juillet|août|septembre|octobre|novembre|décembre",
		"janv.|févr.|mars|avr.|mai|juin|juil.|août|sept.|oct.|nov.|déc.",
		"lundi|mardi|mercredi|jeudi|vendredi|samedi|dimanche", "lun.|mar.|mer.|jeu.|ven.|sam.|dim.", "AM|PM", "av. J.-C.|ap. J.-C."),
	"it": newLocale(
		"gennaio|febbraio|marzo|aprile|maggio|giugno|luglio|agosto|settembre|ottobre|novembre|dicembre",
		"gen|feb|mar|apr|mag|giu|lug|ago|set|ott|nov|dic",
		"lunedì|martedì|mercoledì|giovedì|venerdì|sabato|domenica", "lun|mar|mer|gio|ven|sab|dom", "AM|PM", "a.C.|d.C."),
	"ja": newLocale(numberedMonths, numberedMonths,
		"月曜日|火曜日|水曜日|木曜日|金曜日|土曜日|日曜日", "月|火|水|木|金|土|日", "午前|午後", "紀元前|西暦"),
	"ko": newLocale(numberedKoreanMonths, numberedKoreanMonths,
		"월요일|화요일|수요일|목요일|금요일|토요일|일요일", "월|화|수|목|금|토|일", "오전|오후", "BC|AD"),
	"nl": newLocale(
		"januari|februari|maart|april|mei|juni|juli|augustus|september|oktober|november|december",
		"jan.|feb.|mrt.|apr.|mei|jun.|jul.|aug.|sep.|okt.|nov.|dec.",
		"maandag|dinsdag|woensdag|donderdag|vrijdag|zaterdag|zondag", "ma|di|wo|do|vr|za|zo", "a.m.|p.m.", "v.Chr.|n.Chr."),
	"pt": newLocale(
		"janeiro|fevereiro|março|abril|maio|junho|julho|agosto|setembro|outubro|novembro|dezembro",
		"jan.|fev.|mar.|abr.|mai.|jun.|jul.|ago.|set.|out.|nov.|dez.",
		"segunda-feira|terça-feira|quarta-feira|quinta-feira|sexta-feira|sábado|domingo",
		"seg.|ter.|qua.|qui.|sex.|sáb.|dom.", "AM|PM", "a.C.|d.C."),
	"ru": newLocale(
		"января|февраля|марта|апреля|мая|июня|июля|августа|сентября|октября|ноября|декабря",
		"янв.|февр.|мар.|апр.|мая|июн.|июл.|авг.|сент.|окт.|нояб.|дек.",
		"понедельник|вторник|среда|четверг|пятница|суббота|воскресенье", "пн|вт|ср|чт|пт|сб|вс", "AM|PM", "до н. э.|н. э."),
	"zh": newLocale("一月|二月|三月|四月|五月|六月|七月|八月|九月|十月|十一月|十二月", numberedMonths,
		"星期一|星期二|星期三|星期四|星期五|星期六|星期日", "周一|周二|周三|周四|周五|周六|周日", "上午|下午", "公元前|公元"),
}

// findLocale goes by the language of a tag such as fr or pt-BR.
func findLocale(tag string) (*locale, error) {
	language, _, _ := strings.Cut(strings.ToLower(strings.ReplaceAll(tag, "_", "-")), "-")
	if language == "" {
		return english, nil
	}
	if found, ok := locales[language]; ok {
		return found, nil
	}
	return nil, errs.Invalid("month and weekday names are not available for locale %s; use one of %s",
		quote(tag), strings.Join(slices.Sorted(maps.Keys(locales)), ", "))
}

// word consumes the longest word from the lists that is next, with or without its final point, and returns its place in its list.
func (s *scanner) word(lists ...[]string) (index int64, ok bool) {
	start, end := s.at, s.at
	for _, words := range lists {
		for i, word := range words {
			if (s.skipText(word) || s.skipText(strings.TrimSuffix(word, "."))) && s.at > end {
				index, end = int64(i), s.at
			}
			s.at = start
		}
	}
	s.at = end
	return index, end > start
}
