"""Colours that stay distinct under the common kinds of colour blindness."""

#: Okabe and Ito's set, without the yellow and black that suit small dots badly.
FEW = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")
#: Petroff's ten, with hues in place of the two greys, which here mean no value.
MANY = (
    *("#3f90da", "#ffa90e", "#bd1f01", "#832db6", "#92dadd"),
    *("#a96b59", "#e76300", "#b9ac70", "#cc44aa", "#11bbaa"),
)
#: In a figure, each further ten categories also get another mark.
MARKS = ("circle", "triangle-up", "square", "diamond")
#: Stops of viridis, short of the end that is too pale on white.
GRADED = ("#440154", "#443983", "#31688e", "#21918c", "#35b779", "#90d743", "#e5d419")
#: Blue and orange around a neutral grey.
DIVERGING = ("#053f7a", "#3b8bc6", "#c9c9c9", "#e58a2f", "#8a3a00")
#: Hues that end where they begin, so that an angle has no seam.
CYCLIC = ("#d55e00", "#e6c200", "#009e73", "#0072b2", "#9a4fb5", "#d55e00")
#: Rows with no value, and categories beyond the last mark.
ABSENT = "#c4c8cf"
#: Whole numbers with no more values than this are classes, where they are not measurements.
MOST_CATEGORIES = len(MANY) * len(MARKS)
