"""Words that the splitter's training text lacks, by language. They are sprinkled into it, and are no rules."""

# Before a name.
TITLES = {
    "en": """Mr. Mrs. Ms. Dr. Prof. Rev. Gen. Col. Capt. Lt. Sgt. Maj. Adm. Sen. Rep. Gov. Pres. Hon. Fr. St. Mt. Ft.
        Messrs. Det. Insp. Supt. Cpl. Pvt. Cmdr. Atty. Asst.""",
    "de": "Dr. Prof. Hr. Fr. Frl. Hrn. St. Dipl.-Ing. Ing. Mag. Pfr. Hl. geb. Fa. Gebr. Fam. Mr. Mrs. Dr._med. Ew.",
    "fr": "M. MM. Mme. Mlle. Mgr. Dr. Pr. Me. St. Ste. Mr. Mrs. Prof.",
}
# Before a number or a label.
REFERENCES = {
    "en": """Fig. Figs. Tab. Tbl. Ch. Chap. App. Eq. Eqs. Eqn. Sec. Sect. Ref. Refs. Vol. Vols. No. Nos. Art. Para. Pt.
        Ex. Def. Thm. Prop. Alg. Suppl. Op. Rm. Apt. Ste. Ext. Tel. Ed. fig. ch. eq. sec. vol. no. art. para. p. pp.
        l. ext. ca. c. approx. est. max. min. Jan. Feb. Mar. Apr. Jun. Jul. Aug. Sep. Sept. Oct. Nov. Dec.""",
    "de": """Abb. Tab. Kap. Nr. S. Bd. Abs. Art. Anm. Anh. Anl. Ziff. Rn. Gl. Abschn. Aufl. Tel. Az. Jg. Zi. Pkt. Fig.
        ca. rd. max. min. mind. Jan. Feb. Apr. Aug. Sept. Okt. Nov. Dez. geb. gest. op.""",
    "fr": """fig. Fig. tab. Tab. chap. ch. p. pp. vol. t. art. al. no. éd. réf. tél. Tél. env. max. min. ca. v. op.
        sect. janv. févr. avr. juil. sept. oct. nov. déc.""",
}
# Before any word.
CONNECTIVES = {
    "en": """e.g. i.e. e.g., i.e., cf. vs. v. viz. approx. incl. esp. a.k.a. feat. ft. resp. eg. ie. w.r.t. U.S. U.K.
        U.N.""",
    "de": """z._B. z.B. d._h. d.h. u._a. u.a. bzw. bzgl. vgl. sog. evtl. ggf. inkl. exkl. zzgl. bspw. v._a. z._T. z.T.
        u._U. i._d._R. insb. ehem. engl. lat. frz. dt. griech. allg. gem. lt. s. u. od. vs. einschl. versch. wg. ca.""",
    "fr": "cf. p._ex. ex. c.-à-d. env. vs. av. apr. resp. trad. dir. coll. angl. lat. i.e. éd. bd. boul.",
}
# After any word. At the end of a sentence, one stop serves both.
CLOSERS = {
    "en": """etc. etc. etc. Inc. Ltd. Co. Corp. Bros. Jr. Sr. St. Main_St. High_St. Ave. Blvd. Rd. Dept. Univ. Assn.
        Ph.D. M.D. B.A. U.S. U.S. U.K. D.C. L.A. N.Y. U.S.A. Calif. Fla. Mass. et_al. B.C. A.D. govt. dept. appt. misc.
        Mon. Fri. Sat.""",
    "de": """usw. usw. etc. etc. u._a. u.v.m. o._ä. e._V. e.V. Co. Str. et_al. ff. f. Jh. jun. a._D. a._M. Inc.
        Hbf. usf.""",
    "fr": "etc. etc. etc. Cie. Inc. Jr. S.A. et_al. ibid. ss. suiv. av._J.-C. apr._J.-C. J.-C.",
}
# After a number, and likewise.
UNITS = {
    "en": "a.m. p.m. A.M. P.M. min. mins. hr. hrs. sec. lb. lbs. oz. ft. in. mi. yr. yrs. sq._ft. mo. pts. tsp. tbsp.",
    "de": "Mio. Mrd. Tsd. Min. Std. Sek. Jh. Pers. Stk. v._Chr. n._Chr. Mill.",
    "fr": "av._J.-C. apr._J.-C. hab. min. sec. fr. mill.",
}
# Whole words before a number or a label, which may end a sentence.
NUMBERED = {
    "en": "chapter Chapter Table Figure Section Appendix page room number version plan at of in is",
    "de": "Kapitel Tabelle Abbildung Abschnitt Anhang Seite Zimmer Nummer Platz Gleis Version Klasse Note Plan",
    "fr": "chapitre tableau figure annexe page chambre numéro version plan ligne groupe",
}
PREPOSITIONS = {"en": "in see and from of", "de": "in siehe und aus auf im", "fr": "en voir et dans la le"}
SPEECH_VERBS = {
    "en": "said asked cried replied answered shouted whispered exclaimed called yelled added wrote",
    "de": "sagte fragte rief antwortete flüsterte erwiderte",
    "fr": "dit demanda cria répondit murmura ajouta",
}
ANNOUNCERS = {
    "en": "the_film the_album the_song the_novel the_series the_band called titled in of with by like including",
    "de": "der_Film das_Album das_Lied im_Roman der_Serie die_Band namens mit_dem_Titel in von mit wie",
    "fr": "le_film l'album la_chanson le_roman la_série le_groupe intitulé dans de sur avec comme",
}
LAST_LETTERS = {
    "en": "I I I I do_I did_I and_I an_A a_B C X 5_m",
    "de": "A B C X 5_m 200_g",
    "fr": "a en_a il_a y_en_a A B X 5_m 8_h",
}
GREETINGS = {
    "en": "Hi Hello Dear Hey Thanks Regards Best_regards Cheers Sincerely Thank_you Good_morning",
    "de": "Hallo Liebe Lieber Danke Viele_Grüße Mit_freundlichen_Grüßen Guten_Tag Sehr_geehrter_Herr Vielen_Dank",
    "fr": "Bonjour Salut Cher Chère Merci Cordialement Bien_à_vous Bonsoir Merci_beaucoup",
}
EMOTICONS = ":) :) :-) ;) ;-) :( :-( :D :P :/ <3 ^^ =) 😀 😂 👍 ❤️ 🙂 😍😍"
FOOTNOTES = "[1] [23] [4][5] [a] [note_2] [citation_needed] ¹ ²³"
BULLETS = "- - * • – 1. 2. 3. 12. 1) 2) a) b) c) d) (a) (b) (2) a. II. 2.1 > #"
QUOTES = {
    "en": '"|" "|" "|" "_|" “|” “|” \'|\' ‘|’ ``|\'\'',
    "de": '„|“ „|“ "|" "|" »|« «|» ``|\'\'',
    "fr": '«_|_» «_|_» "|" "_|_" «|» “|”',
}


def entries(words: str) -> list[str]:
    """The entries of one of the lists above, in which an underscore stands for a space."""
    return [entry.replace("_", " ") for entry in words.split()]
