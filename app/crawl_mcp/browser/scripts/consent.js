// Finds the button that refuses cookies on a consent wall. Nothing is ever accepted.

const CONSENT_TOPIC = /cookie|personali[sz]ed (ads|advert|content)|personal data|куки|クッキー|쿠키/i;
const REFUSE_LABEL = new RegExp(
  [
    /^(i )?(reject|decline|refuse|deny|disagree)( (all|optional|additional|non-?essential))*( cookies)?( (and|&) (close|continue))?$/,
    /^(no,? thanks|i do not (agree|accept|consent)|do not (accept|consent)|continue without (accepting|agreeing))$/,
    /^((accept|allow|use) )?(only (strictly )?(necessary|essential|required)( cookies)?|(strictly )?(necessary|essential|required)( cookies)? only)$/,
    /^((alles?|cookies) )*(ablehnen|afwijzen|weigeren)$|^nur (notwendige|erforderliche|essen[zt]ielle)|^ohne (zustimmung|einwilligung)/,
    /^(tout )?refuser( tout| les cookies)?$|^je refuse$|^continuer sans accepter$|^continua senza accettare$/,
    /^(rechazar|rejeitar|recusar|rifiuta|odrzuć|avvisa|afvis|avvis|hylkää|odmítnout|отклонить)( \S+){0,3}$/,
    /^(全部)?(拒绝|拒絕)(全部|所有)?$|^(すべて)?拒否(する)?$|^(모두 )?거부$/,
  ]
    .map((pattern) => pattern.source)
    .join("|"),
  "i",
);
const REFUSE_BUTTON =
  "#onetrust-reject-all-handler, #CybotCookiebotDialogBodyButtonDecline, #didomi-notice-disagree-button, " +
  ".sp_choice_type_REJECT_ALL, [data-testid=uc-deny-all-button], .cky-btn-reject, .cmplz-deny";
const CONSENT_BOX = "div:is([id*=cookie i], [class*=cookie i], [id*=gdpr i], [class*=gdpr i])";
const MIN_NOTICE_CHARS = 40;
const MIN_PARAGRAPH_CHARS = 60;

/** The text that a visitor reads in `element`, without its links and buttons. */
function noticeText(element) {
  let text = String(unclobbered(element).innerText ?? "");
  const skipped = [...unclobbered(element).querySelectorAll("footer, a, button")].slice(0, 100);
  for (const part of skipped) text = text.replace(part.innerText, "");
  return tidy(text);
}

/** The smallest element around a button that explains it, if that is a notice about cookies. */
function noticeAround({ element, label }) {
  let notice = parentOf(element);
  while (notice && parentOf(notice) && noticeText(notice).length < MIN_NOTICE_CHARS) notice = parentOf(notice);
  // "Reject" may also answer an invitation or an order, which a read must never do.
  const isAboutCookies = notice && CONSENT_TOPIC.test(`${label} ${noticeText(notice)}`);
  return isAboutCookies || matches(element, `${REFUSE_BUTTON}, ${CONSENT_BOX}:not(:has(main)) *`) ? notice : null;
}

function findRefusal() {
  const refuses = ({ element, label }) =>
    matches(element, REFUSE_BUTTON) || REFUSE_LABEL.test(label.replace(/^[^\p{L}]+|[^\p{L}]+$/gu, ""));
  return labelledButtons().filter(refuses).slice(0, 5).find(noticeAround);
}

/** The characters of running text that are visible outside the consent notice. A wall has few, a banner many. */
function proseBesideConsent() {
  const refusal = findRefusal();
  const notice =
    refusal && (refusal.element.closest("dialog, [role=dialog], [role=alertdialog]") ?? noticeAround(refusal));
  const inNotice = String((notice && unclobbered(notice).innerText) ?? "");
  const paragraphs = String(document.body?.innerText ?? "").split("\n");
  return paragraphs.filter((text) => text.length >= MIN_PARAGRAPH_CHARS && !inNotice.includes(text)).join("").length;
}

const hasRefusal = () => Boolean(findRefusal());
const refuseConsent = () => findRefusal()?.element.click();
